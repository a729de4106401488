import { resolveConfig } from "../config/resolve.ts";
import { race, systemClock } from "../core/clock.ts";
import { newId } from "../core/ids.ts";
import { http as nodeHttp, resolve } from "../core/node.ts";
import { onDemand, preload, preloadable } from "../core/on-demand.ts";
import type { NarrowedResult } from "../core/run.ts";
import { Limiter } from "../loop/admission/limiter.ts";
import { createHttpTransport } from "../providers/transport.ts";
import { defaultStateDir, fileStore } from "../store/file/index.ts";
import { memoryLedger } from "../store/ledger/memory.ts";
import type { AgentMap } from "./agent-types.ts";
import { AwaitedRuns } from "./awaited.ts";
import { Generation, type Resources } from "./generation.ts";
import { misuse, readResumeOptions, readRunOptions } from "./inputs/options.ts";
import type { Runner, RunnerWith } from "./runner.ts";
import { sessionsOf } from "./sessions/sessions.ts";
import { type StoredSide, storedSide } from "./stored.ts";
import type { ResumeOptions, RunHandle, RunnerOptions, RunOptions } from "./types.ts";

const loadKeys = preloadable(() => import("./keys.ts"));
const loadUsage = preloadable(() => import("./usage.ts"));
const loadLimitsReport = onDemand(() => import("./limits-report.ts"));
const loadSandbox = onDemand(() => import("../tools/builtins/sandbox/index.ts"));
const loadPluginLoader = onDemand(() => import("./tools/plugins.ts"));

/** Few models answer sooner, so the rest of the loop loads while a first request is under way. */
const PRELOAD_MS = 100;

/** Throws a `KeelsonError` for a bad config. Nothing is written until the first run. */
export function createRunner<Agents extends AgentMap>(
  options: RunnerOptions & { agents: Agents },
): Promise<RunnerWith<Agents>>;
export function createRunner(options?: RunnerOptions): Promise<Runner>;
export async function createRunner(given: RunnerOptions = {}): Promise<Runner> {
  let options = given;
  const env = options.env ?? process.env;
  const http = createHttpTransport(env);
  const store = options.store ?? fileStore(options.stateDir ?? defaultStateDir(env));
  const ledger = store.ledger ?? memoryLedger();
  const clock = options.clock ?? systemClock;
  const resources: Resources = {
    env,
    store,
    ledger,
    limiter: new Limiter(ledger.records, clock),
    clock,
    transport: options.transport ?? http,
  };
  let generation = await startGeneration(options, resources);
  // A clock of the caller's may not run in real time, and would pass a timeout while a file is read.
  if (options.clock) await preload();
  // Loading it would otherwise follow the flush of a first run's journal, and now fills the wait for that.
  if (!options.transport) setImmediate(nodeHttp).unref();
  const preloading = setTimeout(preload, PRELOAD_MS).unref();
  let awaited = new AwaitedRuns(generation);
  let closing: Promise<void> | undefined;
  const sessions = sessionsOf(
    () => generation,
    (id) => stored.forget(id),
  );
  const stored: StoredSide = storedSide(() => generation, options.log ?? (() => {}), sessions.delete);

  function start<Output>(run: RunOptions<Output>, buffered: boolean): RunHandle<Output> {
    const { sessionId = newId("s", resources.clock), ...plan } = readRunOptions(run);
    const { agent, whilePaused } = plan.input;
    if (whilePaused === "wait")
      throw misuse('Only a submitted run can wait behind a paused one. Use "answer" or "replace".');
    if (agent !== undefined) generation.agents.require(agent);
    return awaited.submit({ ...plan, sessionId }, buffered) as RunHandle<Output>;
  }

  function resume<Output>(run: ResumeOptions<Output>, buffered: boolean): RunHandle<Output> {
    return awaited.submit(readResumeOptions(run), buffered) as RunHandle<Output>;
  }

  async function close(drainMs = 0): Promise<void> {
    clearTimeout(preloading);
    const handedOver = stored.stopWorking();
    if (drainMs > 0) await race(Promise.all([handedOver, generation.quiet()]), resources.clock, drainMs);
    await Promise.all([generation.close(), awaited.ended(), handedOver]);
    await stored.close();
    await resources.limiter.close();
    http.close();
    if (!given.store) await resources.store.close();
  }

  const { submit, submitChat, signal, work, runs } = stored;
  return {
    run: async <Output>(run: RunOptions<Output>): Promise<NarrowedResult<Output>> => start(run, false).result,
    resume: async <Output>(run: ResumeOptions<Output>): Promise<NarrowedResult<Output>> => resume(run, false).result,
    start: <Output>(run: RunOptions<Output>) => start(run, true),
    startResume: (run) => resume(run, true),
    ...{ submit, submitChat, signal, work, runs, sessions },
    usage: async (query) => (await loadUsage()).usageOf(ledger.bill, query),
    spending: async (query) => (await loadUsage()).spendingOf(ledger.bill, query),
    limits: async (query) => (await loadLimitsReport()).limitsReport(generation, query?.tenant),
    keys: {
      report: async () => (await loadKeys()).keyReport(generation, resources.store),
      reset: async (match) => (await loadKeys()).resetKeys(generation, match),
      ownProviders: async (tenant) => Object.keys((await generation.tenant(tenant)).keys ?? {}),
    },
    store: resources.store,
    get settings() {
      return generation.settings;
    },
    get agents() {
      return generation.agents.definitions;
    },
    async reload(changes) {
      // The new generation is made first, so that a bad config leaves the old one running.
      const next = await startGeneration({ ...options, ...changes }, resources);
      generation.checkOpen();
      const old = { generation, awaited };
      options = { ...options, ...changes };
      generation = next;
      awaited = new AwaitedRuns(next);
      await Promise.all([old.generation.close(), old.awaited.ended()]);
    },
    close(how) {
      closing ??= close(how?.drainMs);
      return closing;
    },
  };
}

async function startGeneration(options: RunnerOptions, resources: Resources): Promise<Generation> {
  const settings = await resolveConfig(options.config, resources.env);
  if (resources.store.folder) settings.secrets.paths.push(resources.store.folder);
  // With another store too: it holds sign-ins, and the gateway's token.
  if (options.stateDir) settings.secrets.paths.push(resolve(options.stateDir));
  if (settings.tools.sandbox) {
    const { checkSandbox } = await loadSandbox();
    await checkSandbox(options.cwd ?? ".", settings.tools, settings.secrets);
  }
  const generation = new Generation(settings, await withPlugins(options, settings.plugins), resources);
  if (settings.model) await generation.checkModels({});
  return generation;
}

async function withPlugins(options: RunnerOptions, plugins: readonly string[]): Promise<RunnerOptions> {
  if (plugins.length === 0) return options;
  const { loadPlugins } = await loadPluginLoader();
  const { tools, hooks, agents } = await loadPlugins(
    plugins,
    typeof options.config === "string" ? options.config : undefined,
  );
  return {
    ...options,
    tools: [...(options.tools ?? []), ...tools],
    hooks: [options.hooks ?? [], hooks].flat(),
    agents: { ...agents, ...options.agents },
  };
}
