import { openRelay } from "./relay.mjs";
import { openWorkspace } from "./workspace.mjs";

const SYSTEM = "Use the tools to do the job. When it is done, answer briefly with the result.";
const MAX_STEPS = 8;

/** `run` is a runner: it resolves to `{ text }`, with a `problem` if it does not claim to have finished. */
export async function runJob({ job, run, ask, fault, params, keelson, modelId, maxTokens, without = [], place }) {
  const effects = [];
  const workspace = job.files && (await openWorkspace({ files: job.files, keelson, without, place }));
  const tools = workspace?.tools ?? job.tools((...effect) => effects.push(effect));
  const relay = await openRelay({ ask, params, fault });
  const task = { system: SYSTEM, prompt: job.prompt, tools, modelId, maxTokens, maxSteps: MAX_STEPS };

  const { text = "", problem } = await run({ ...task, baseUrl: relay.baseUrl, keelson, workspace }).catch((error) => ({
    problem: error.message,
  }));
  const files = await workspace?.close();
  const isRight = job.check({ text, effects, files });
  return {
    outcome: problem === undefined ? (isRight ? "right" : "false completion") : "stopped",
    repeats: effects.length - new Set(effects.map((effect) => JSON.stringify(effect))).size,
    ...{ text, problem, effects, files },
    ...relay.close(),
  };
}
