import type { RetryBudgets } from "@keelson/policy";
import type { TokenCaller } from "../core/callers.ts";
import type { ToolSettings } from "../core/permissions.ts";
import type { Limits, Timeouts } from "../core/run.ts";
import type { Secrets } from "../core/secrets.ts";
import type { Budget } from "../core/spending.ts";
import type { ProviderConfig } from "../providers/types.ts";
import type { McpServerConfig } from "../tools/types.ts";

export interface CompactionSettings {
  /** A cheaper model for summaries. The run's own models follow it. */
  model: string | null;
  keepRecentTokens: number;
  reserveTokens: number;
}

export interface GatewaySettings {
  /** Host names accepted beside loopback and the bound address. */
  allowedHosts: string[];
  /** Origins that get CORS headers. */
  corsOrigins: string[];
  maxBodyBytes: number;
  /** Runs that are accepted and not yet ended. */
  maxQueuedRuns: number;
  /** Sessions untouched for this long are deleted. */
  retentionDays: number | null;
  /** How long SIGTERM waits for running runs. */
  drainMs: number;
  webhook: { url: string; secret: string } | null;
  /** The callers of `keelson serve`, beside the operator. */
  tokens?: TokenCaller[];
  /** From the model names that clients send, in which `*` is any text, to the gateway's own. */
  models?: Record<string, string>;
}

/** The sections whose keys are each optional in a config. */
interface Sections {
  timeouts: Timeouts;
  limits: Limits;
  retries: RetryBudgets;
  compaction: CompactionSettings;
  memory: { enabled: boolean };
  tools: ToolSettings & { builtins?: boolean };
  /** Messages that may wait on one session. */
  queue: { maxPerSession: number };
  /** Spans are made when an OpenTelemetry SDK is registered. */
  telemetry: { enabled: boolean; captureContent: boolean };
  gateway: GatewaySettings;
}

interface TopLevel {
  model?: string;
  fallbacks: string[];
  providers: Record<string, ProviderConfig>;
  system?: string;
  mcpServers: Record<string, McpServerConfig>;
  plugins: string[];
  lanes: Record<string, number>;
  budgets?: Budget[];
}

/** What a user writes. */
export type Config = Partial<TopLevel> & { [Name in keyof Sections]?: Partial<Sections[Name]> } & { $schema?: string };

/** A checked config, with its defaults, variables and keys filled in. `model` is absent when there is no key at all. */
export interface Settings extends TopLevel, Sections {
  secrets: Secrets;
  /** Set by the command line, which loads the plugins itself. */
  loadedPlugins?: string[];
}
