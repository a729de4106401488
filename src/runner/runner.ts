import type { Settings } from "../config/types.ts";
import type { NarrowedResult } from "../core/run.ts";
import type { LimitsReport, Spending, UsageQuery } from "../core/spending.ts";
import type { Usage } from "../core/usage.ts";
import type { Store } from "../store/types.ts";
import type { AgentMap, ForAgent, OutputOf } from "./agent-types.ts";
import type { ChatOptions, ChatSubmitted, SignalInput, StoredRuns, SubmitOptions, Submitted } from "./stored-types.ts";
import type { KeyReport, ResumeOptions, RunHandle, RunnerOptions, RunOptions, Sessions } from "./types.ts";

export interface Runner {
  run<Output = unknown>(options: RunOptions<Output>): Promise<NarrowedResult<Output>>;
  start<Output = unknown>(options: RunOptions<Output>): RunHandle<Output>;
  resume<Output = unknown>(options: ResumeOptions<Output>): Promise<NarrowedResult<Output>>;
  startResume<Output = unknown>(options: ResumeOptions<Output>): RunHandle<Output>;

  /** Resolves once the run is stored. Any process that has called `work` may run it. */
  submit(options: SubmitOptions): Promise<Submitted>;
  /**
   * For a client that holds the conversation and sends it whole, as in OpenAI's format. Starts a run, gives tool
   * results to the one that asked for them, or finds the one that this same request began.
   */
  submitChat(options: ChatOptions): Promise<ChatSubmitted>;
  /** Resolves once it is stored. `repeated` says that its `id` had been used, and so it was ignored. */
  signal(signal: SignalInput): Promise<{ repeated: boolean }>;
  /** Until `close`, this process runs stored runs: new ones, crashed ones, and those whose wait is over. */
  work(): Promise<void>;
  readonly runs: StoredRuns;

  /** What every process on the store has spent. A call that is under way counts with an estimate of its input. */
  usage(query?: UsageQuery): Promise<Required<Usage>>;
  /** The same, by day, model, tenant and agent, and in that order. */
  spending(query?: UsageQuery): Promise<Spending[]>;
  /** Each budget with what is left, and each gate with its rate and queue. With `tenant`, only that tenant's own. */
  limits(query?: { tenant?: string }): Promise<LimitsReport>;

  readonly agents: Readonly<AgentMap>;
  readonly sessions: Sessions;
  readonly keys: {
    report(): Promise<KeyReport>;
    /** Forgets cooldowns and lessons, all or those that match, and returns how many. */
    reset(match?: { provider?: string; key?: string; model?: string }): Promise<number>;
    /** The providers for which `tenants` gives this tenant keys of its own. */
    ownProviders(tenant: string | undefined): Promise<string[]>;
  };
  readonly settings: Settings;
  readonly store: Store;
  /** Starts a new generation with these changes. Runs of the old one end as after `close`, and stored ones go on. */
  reload(changes?: Pick<RunnerOptions, "config" | "tools" | "hooks" | "agents">): Promise<void>;
  /**
   * Gives the runs under way `drainMs` to end. Then it ends them as `aborted` with the reason `shutdown`, ready to
   * resume, and hands stored ones to the next worker. Safe to call twice.
   */
  close(options?: { drainMs?: number }): Promise<void>;
}

type Named<Options, Agents extends AgentMap, Name extends keyof Agents> = Omit<Options, "agent" | "context"> &
  ForAgent<Agents, Name>;
type Unnamed<Options> = Options & { agent?: undefined };

/** A runner whose runs are typed by the agent that they name. */
export interface RunnerWith<Agents extends AgentMap> extends Omit<Runner, "run" | "start" | "submit"> {
  run<Name extends keyof Agents>(
    options: Named<RunOptions, Agents, Name>,
  ): Promise<NarrowedResult<OutputOf<Agents[Name]>>>;
  run<Output = unknown>(options: Unnamed<RunOptions<Output>>): Promise<NarrowedResult<Output>>;
  start<Name extends keyof Agents>(options: Named<RunOptions, Agents, Name>): RunHandle<OutputOf<Agents[Name]>>;
  start<Output = unknown>(options: Unnamed<RunOptions<Output>>): RunHandle<Output>;
  submit<Name extends keyof Agents>(options: Named<SubmitOptions, Agents, Name>): Promise<Submitted>;
  submit(options: Unnamed<SubmitOptions>): Promise<Submitted>;
}
