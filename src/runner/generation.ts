import { checkRunModel } from "../config/resolve.ts";
import type { Settings } from "../config/types.ts";
import type { Clock } from "../core/clock.ts";
import { KeelsonError } from "../core/errors.ts";
import type { EventBody, RunEvent } from "../core/events.ts";
import { resolve } from "../core/node.ts";
import { onDemand } from "../core/on-demand.ts";
import { Refusal } from "../core/refusal.ts";
import type { RunRequest, StoredRequest } from "../core/run.ts";
import { sharedController } from "../core/signals.ts";
import { HookDispatch } from "../hooks/dispatch.ts";
import { type HookRegistry, registerHooks } from "../hooks/registry.ts";
import type { HookContext } from "../hooks/types.ts";
import type { Limiter } from "../loop/admission/limiter.ts";
import { Models } from "../loop/model/models.ts";
import { HealthBook } from "../loop/recovery/health.ts";
import type { Run, Services } from "../loop/run.ts";
import { asStoreError, Session } from "../loop/state/session.ts";
import type { Tenant } from "../loop/tenant.ts";
import { loadFacts } from "../providers/catalogue/facts.ts";
import type { Model, Transport } from "../providers/types.ts";
import { type LanePlace, Lanes } from "../scheduler/lanes.ts";
import type { Bill, Ledger } from "../store/ledger/types.ts";
import { memoryStore } from "../store/memory.ts";
import type { NoteStore, Store } from "../store/types.ts";
import { Agents } from "./agents.ts";
import type { LiveRun } from "./execution/live-run.ts";
import type { LivePlan } from "./execution/plan.ts";
import { tenantOf } from "./tenants.ts";
import { SharedTools } from "./tools/shared-tools.ts";
import type { RunnerOptions } from "./types.ts";

const loadBookmark = onDemand(() => import("./sessions/bookmark.ts"));

type Emit = (event: EventBody) => void;

/** What a runner keeps through every reload. */
export interface Resources {
  store: Store;
  /** The store's, or one in memory for a store that has none. */
  ledger: Ledger;
  limiter: Limiter;
  clock: Clock;
  transport: Transport;
  env: NodeJS.ProcessEnv;
}

/** One config with its tools and hooks, from the runner's start or reload until its close or next reload. */
export class Generation implements Services {
  readonly clock: Clock;
  readonly transport: Transport;
  readonly notes: NoteStore;
  readonly bill: Bill;
  readonly limiter: Limiter;
  readonly tenant: (name: string | undefined) => Promise<Tenant>;
  readonly models: Models;
  readonly health: HealthBook;
  readonly lanes: Lanes;
  readonly store: Store;
  readonly agents: Agents;
  readonly tools: SharedTools;
  readonly cwd: string;
  readonly onEvent: ((event: RunEvent) => void) | undefined;
  readonly closed: AbortSignal;
  readonly #closing = sharedController();
  readonly #hooks: HookRegistry;
  readonly #living = new Map<LiveRun, Promise<void>>();

  constructor(
    readonly settings: Settings,
    options: RunnerOptions,
    private readonly resources: Resources,
  ) {
    this.store = resources.store;
    this.agents = new Agents(options.agents);
    this.clock = resources.clock;
    this.transport = resources.transport;
    this.notes = resources.store.notes;
    this.bill = resources.ledger.bill;
    this.limiter = resources.limiter;
    this.tenant = (name) => tenantOf(options.tenants, name, settings);
    this.models = new Models(settings);
    this.health = new HealthBook(resources.store.health, resources.clock);
    this.lanes = new Lanes(settings.lanes);
    this.cwd = resolve(options.cwd ?? ".");
    this.onEvent = options.onEvent;
    this.closed = this.#closing.signal;
    this.#hooks = registerHooks(options.hooks);
    this.tools = new SharedTools(options.tools ?? [], settings, resources.clock, resources.env, options.stateDir);
  }

  chainFor({ model, client }: StoredRequest): Model[] {
    const primary = model ? checkRunModel(model, this.settings, this.resources.env) : this.settings.model;
    if (primary) return within(this.models.chain([primary, ...this.settings.fallbacks]), client?.providers);
    throw new KeelsonError(
      "config",
      "There is no model to call. Set a key such as OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or give `model` in the config.",
    );
  }

  /** Throws unless the request's models exist and, under a dollar limit, have a price. */
  async checkModels(request: RunRequest, parent?: Run): Promise<void> {
    const { limits, compaction } = this.settings;
    const chain = this.chainFor(request);
    if ({ ...limits, ...request.limits }.maxCostUsd === null && !hasDollarLimit(parent)) return;
    for (const model of compaction.model ? [...chain, this.models.get(compaction.model)] : chain) {
      if ((await loadFacts(model)).costOf) continue;
      throw new KeelsonError(
        "config",
        `\`limits.maxCostUsd\` cannot be kept, because no price is known for ${model.ref}. ` +
          `Give its \`cost\` ({ input, output }, in dollars per million tokens) under \`providers.${model.provider.name}.models\`, or use \`limits.maxTokens\`.`,
      );
    }
  }

  hooksFor(context: HookContext, emit: Emit): HookDispatch {
    const onFailure = (message: string): void =>
      emit({ type: "notice", message: this.settings.secrets.redact(message) });
    return new HookDispatch(this.#hooks, context, this.clock, onFailure);
  }

  noHooks({ emit, ...run }: Pick<HookContext, "sessionId" | "runId" | "signal"> & { emit: Emit }): HookDispatch {
    return new HookDispatch(
      registerHooks(undefined),
      { ...run, trigger: "manual", context: undefined },
      this.clock,
      () => {},
    );
  }

  /** Counts a run as this generation's until `work` has ended. */
  track(liveRun: LiveRun, work: () => Promise<void>): Promise<void> {
    if (this.closed.aborted) liveRun.abort("shutdown");
    const working = work().then(() => void this.#living.delete(liveRun));
    this.#living.set(liveRun, working);
    return working;
  }

  /** Resolves when none of its runs is at work. */
  async quiet(): Promise<void> {
    while (this.#living.size > 0) await Promise.all(this.#living.values());
  }

  async openSession(
    { sessionId, input, resume, ephemeral }: Omit<LivePlan, "live">,
    { signal, emit }: Pick<LiveRun, "signal" | "emit">,
    place?: Pick<LanePlace, "idle">,
  ): Promise<Session> {
    const store = ephemeral ? memoryStore() : this.store;
    let onBusy = (): void => {};
    const busy = new Promise<void>((resolve) => {
      onBusy = resolve;
    });
    try {
      const opening = store.open(sessionId, {
        cwd: input ? (this.agents.requestOf(input).cwd ?? this.cwd) : resume?.cwd,
        signal,
        onBusy,
      });
      let journal = await Promise.race([opening, busy]);
      if (!journal) {
        emit({
          type: "notice",
          message: `Session ${JSON.stringify(sessionId)} is busy in another process; waiting for its turn.`,
        });
      }
      journal ??= await (place ? place.idle(opening) : opening);
      // Nothing can read an ephemeral journal, so its entries are not even encoded.
      const session = await Session.open(
        sessionId,
        ephemeral ? { ...journal, append: async () => {} } : journal,
        this.clock,
      );
      if (store.bookmarks) session.moveBookmark = async () => (await loadBookmark()).moveBookmark(store, sessionId);
      return session;
    } catch (error) {
      throw signal.aborted ? error : asStoreError(error);
    }
  }

  checkOpen(): void {
    if (this.closed.aborted) {
      throw new KeelsonError("usage", "This runner is closed. Make another with `createRunner`.");
    }
  }

  /** From the call on, no run of this generation starts and no tool gets its grace. Once it resolves, none can write. */
  async close(): Promise<void> {
    for (const liveRun of this.#living.keys()) liveRun.abort("shutdown");
    this.#closing.abort();
    await this.quiet();
    await this.tools.close();
  }
}

function hasDollarLimit(run: Run | undefined): boolean {
  return run !== undefined && (run.limits.maxCostUsd !== null || hasDollarLimit(run.parent));
}

function within(chain: Model[], providers: readonly string[] | undefined): Model[] {
  const allowed = providers ? chain.filter(({ provider }) => providers.includes(provider.name)) : chain;
  if (allowed.length > 0) return allowed;
  throw new Refusal(
    "forbidden",
    `This request needs your tenant's own key. Name a model of: ${providers?.join(", ")}.`,
  );
}
