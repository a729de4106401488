import { checkRunRequest } from "../../config/run-shape.ts";
import { withAgent } from "../agent.ts";
import { defineCommand, EXIT } from "../command.ts";
import { AGENT_FLAGS, LIMIT_FLAGS, limitsOf, OUTPUT_FLAGS, PLACE_FLAGS, PROMPT_FLAGS } from "../flags.ts";
import { readImages, readPrompt } from "../prompt.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { interruptibly } from "../signals.ts";
import { withStore } from "../store.ts";
import { showNextStep, watchRun } from "../watch.ts";

export default defineCommand({
  usage: ["[options] [PROMPT | -]"],
  about: `Gives the agent a job and runs it to the end. The answer goes to stdout and progress to stderr.
Stdin is read only for "-", or when there is no prompt. After "--", every word is part of the prompt.`,
  flags: {
    session: { value: "ID", short: "s", help: "Go on from this session's history (default: a new session)" },
    ...AGENT_FLAGS,
    ...PROMPT_FLAGS,
    image: { value: "FILE", multiple: true, help: "Show the model an image, from a file or a URL" },
    ...LIMIT_FLAGS,
    ...OUTPUT_FLAGS,
    ...PLACE_FLAGS,
  },
  maxWords: Infinity,
  takesProse: true,
  async run(flags, words) {
    const { system, thinking, limits } = checkRunRequest({
      system: flags.system,
      thinking: flags.thinking,
      limits: limitsOf(flags),
    });
    const settings = await loadSettings(flags);
    requireModel(settings);
    const prompt = await readPrompt(words);
    const images = await readImages(flags.image);
    // A chosen model is stored with the run, so that a resume keeps to it.
    const model = flags.model && settings.model;
    const options = { sessionId: flags.session, prompt, images, model, system, thinking, limits };

    const result = await withStore(flags, (store) =>
      withAgent(flags, settings, store, (runner) =>
        interruptibly((signal) => watchRun(flags, signal, (live) => runner.run({ ...options, ...live }))),
      ),
    );
    showNextStep(flags, result);
    return EXIT[result.status];
  },
});
