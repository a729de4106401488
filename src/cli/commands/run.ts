import { checkRunRequest } from "../../config/run-shape.ts";
import { defineCommand } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import {
  AGENT_FLAGS,
  CONTEXT_FLAG,
  LIMIT_FLAGS,
  limitsOf,
  OUTPUT_FLAGS,
  PLACE_FLAGS,
  PROMPT_FLAGS,
  SESSION_FLAGS,
} from "../flags.ts";
import { chosenSession } from "../history.ts";
import { readFiles, readImages, readPrompt } from "../prompt.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { interruptibly } from "../signals.ts";
import { withStore } from "../store.ts";
import { showNextStep, warnerFor, watchRun } from "../watch.ts";
import { withWorkbench } from "../workbench.ts";

export default defineCommand({
  usage: ["[options] [PROMPT | -]"],
  about: `Gives the agent a job and runs it to the end. The answer goes to stdout and progress to stderr.
Stdin is read only for "-", or when there is no prompt. After "--", every word is part of the prompt.`,
  flags: {
    ...SESSION_FLAGS,
    ...AGENT_FLAGS,
    ...PROMPT_FLAGS,
    ...CONTEXT_FLAG,
    image: { value: "FILE", multiple: true, help: "Show the model an image, from a file or a URL" },
    file: { value: "FILE", multiple: true, help: "Give the model a PDF, a text file or an image" },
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
    const prompt = await readPrompt(words, warnerFor(flags));
    const images = await readImages(flags.image);
    const files = await readFiles(flags.file);
    // A chosen model is stored with the run, so that a resume keeps to it.
    const model = flags.model && settings.model;

    const result = await withStore(flags, async (store) => {
      const sessionId = await chosenSession(flags, settings, store, warnerFor(flags));
      return withWorkbench(flags, { settings, store }, ({ runner, withContext }) => {
        const options = { sessionId, prompt, images, files, model, system: withContext(system), thinking, limits };
        return interruptibly((signal) =>
          watchRun(flags, runner, signal, (live) => runner.run({ ...options, ...live })),
        );
      });
    });
    await showNextStep(flags, result);
    return EXIT[result.status];
  },
});
