import { resolve } from "node:path";
import { resolveConfig } from "../config/resolve.ts";
import { systemClock } from "../core/clock.ts";
import type { RunResult } from "../core/run.ts";
import { createHttpTransport } from "../providers/transport.ts";
import { defaultStateDir, fileStore } from "../store/file/index.ts";
import { Generation, type Ground } from "./generation.ts";
import { newId } from "./ids.ts";
import { newRunOrder, resumeOrder } from "./inputs.ts";
import { keyReport, resetKeys } from "./keys.ts";
import { sessionsOf } from "./sessions.ts";
import type { ResumeOptions, RunHandle, Runner, RunnerOptions, RunOptions } from "./types.ts";

/** Throws a `KeelsonError` for a bad config. Nothing is written until the first run. */
export async function createRunner(given: RunnerOptions = {}): Promise<Runner> {
  let options = given;
  const env = options.env ?? process.env;
  const http = createHttpTransport(env);
  const ground: Ground = {
    env,
    store: options.store ?? fileStore(options.stateDir ?? defaultStateDir(env)),
    clock: options.clock ?? systemClock,
    transport: options.transport ?? http,
  };
  let generation = await startGeneration(options, ground);
  let closing: Promise<void> | undefined;

  function start<Output>(run: RunOptions<Output>, buffered: boolean): RunHandle<Output> {
    const order = newRunOrder(run, () => newId("s", ground.clock));
    return generation.dispatcher.submit(order, buffered) as RunHandle<Output>;
  }

  function resume<Output>(run: ResumeOptions<Output>, buffered: boolean): RunHandle<Output> {
    return generation.dispatcher.submit(resumeOrder(run), buffered) as RunHandle<Output>;
  }

  async function close(): Promise<void> {
    await generation.close();
    http.close();
    if (!given.store) await ground.store.close();
  }

  return {
    run: async <Output>(run: RunOptions<Output>): Promise<RunResult<Output>> => start(run, false).result,
    resume: async <Output>(run: ResumeOptions<Output>): Promise<RunResult<Output>> => resume(run, false).result,
    start: (run) => start(run, true),
    startResume: (run) => resume(run, true),
    sessions: sessionsOf(ground.store, () => generation),
    keys: {
      report: () => keyReport(generation, ground.store),
      reset: (match) => resetKeys(ground.store, match),
    },
    store: ground.store,
    get settings() {
      return generation.settings;
    },
    async reload(changes) {
      // The new generation is made first, so that a bad config leaves the old one running.
      const next = await startGeneration({ ...options, ...changes }, ground);
      generation.checkOpen();
      const old = generation;
      options = { ...options, ...changes };
      generation = next;
      await old.close();
    },
    close() {
      closing ??= close();
      return closing;
    },
  };
}

async function startGeneration(options: RunnerOptions, ground: Ground): Promise<Generation> {
  const settings = await resolveConfig(options.config, ground.env);
  if (!options.store) settings.secrets.paths.push(resolve(options.stateDir ?? defaultStateDir(ground.env)));
  if (settings.tools.sandbox) {
    const { checkSandbox } = await import("../tools/builtins/sandbox/index.ts");
    await checkSandbox(options.cwd ?? ".", settings.tools, settings.secrets);
  }
  const generation = new Generation(settings, await withPlugins(options, settings.plugins), ground);
  if (settings.model) await generation.checkModels({});
  return generation;
}

async function withPlugins(options: RunnerOptions, plugins: readonly string[]): Promise<RunnerOptions> {
  if (plugins.length === 0) return options;
  const { loadPlugins } = await import("./plugins.ts");
  const { tools, hooks } = await loadPlugins(plugins, typeof options.config === "string" ? options.config : undefined);
  return { ...options, tools: [...(options.tools ?? []), ...tools], hooks: [options.hooks ?? [], hooks].flat() };
}
