// The configured servers, and what they offer a run.
import type { Clock } from "../../core/clock.ts";
import { KeelsonError } from "../../core/errors.ts";
import { clipMiddle } from "../../core/text.ts";
import type { McpServerConfig, Tool } from "../types.ts";
import { explain } from "./connection.ts";
import { type Listing, readListing, type Source } from "./listing.ts";
import type { Home } from "./oauth/file.ts";
import { SignInNeeded, storedTokens } from "./oauth/tokens.ts";
import { Rounds } from "./rounds.ts";
import { McpServer } from "./server.ts";

export interface McpOptions extends Home {
  /** What a stdio server inherits, once the secrets are taken out. */
  env: NodeJS.ProcessEnv;
  clock: Clock;
  /** How a call waits for the user. Without it, servers are told that nobody can answer questions. */
  waitsOf?: Source["waitsOf"];
}

export interface McpOffer {
  tools: Tool[];
  /** For the system prompt. */
  instructions: string;
  /** The offer that replaces this one, when a server's tools have changed. Never rejects. */
  renew(): Promise<McpOffer> | undefined;
}

interface Entry extends Source {
  /** The last one that could be read. */
  listing?: Listing;
  reading?: Promise<void>;
  /** Why the last reading failed. */
  failure?: { reason: string; nextTryAt: number };
}

const LONGEST_NOTICE = 1000;
/** A server that did not start is left alone for this many times as long as the try took, so runs seldom wait for it. */
const RETRY_SPACING = 10;

/** Each server starts with the first run that wants it. */
export class McpServers {
  readonly #entries = new Map<string, Entry>();

  constructor(
    configs: Record<string, McpServerConfig>,
    private readonly options: McpOptions,
  ) {
    const { secrets, env, waitsOf } = options;
    for (const [name, config] of Object.entries(configs)) {
      if (config.disabled) continue;
      const rounds = new Rounds();
      const server = new McpServer(name, config, {
        env: secrets.cleanEnv(env),
        auth: storedTokens(name, config, options),
        onQuestion: waitsOf && ((question, withdrawn) => rounds.ask(question, withdrawn)),
      });
      this.#entries.set(name, { server, rounds, waitsOf });
    }
  }

  /** Starts the named servers side by side. One that fails gives a notice, or throws if it is `required`. */
  async offer(names: readonly string[], onNotice: (message: string) => void): Promise<McpOffer> {
    const entries = [...new Set(names)].flatMap((name) => this.#entries.get(name) ?? []);
    const notice = (message: string): void => onNotice(this.#fit(message));
    // Reading a required server's list again shows that it is still up.
    const due = entries.filter((entry) => entry.server.config.required || this.#isDue(entry));
    await Promise.all(due.map((entry) => this.#read(entry, notice)));
    for (const { server, listing, failure } of entries) {
      if (!failure) continue;
      const subject = `The MCP server "${server.name}"`;
      if (server.config.required) {
        throw new KeelsonError("config", this.#fit(`${subject} did not start, and is needed. ${failure.reason}`));
      }
      if (!listing) notice(`${subject} did not start, so its tools are missing. ${failure.reason}`);
    }
    return this.#offerOf(
      entries.filter(({ listing }) => listing),
      notice,
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.values()].map(({ server }) => server.close()));
  }

  #offerOf(entries: Entry[], notice: (message: string) => void): McpOffer {
    const listings = entries.flatMap(({ listing }) => listing ?? []);
    const instructions = listings.flatMap((listing) => listing.instructions || []).join("\n\n");
    return {
      tools: [...new Map(listings.flatMap(({ tools }) => tools).map((tool) => [tool.name, tool])).values()],
      instructions: this.options.secrets.redact(instructions),
      renew: () => {
        const due = entries.filter((entry) => this.#isDue(entry));
        if (due.length === 0 && entries.every(({ listing }, index) => listing === listings[index])) return undefined;
        return Promise.all(due.map((entry) => this.#read(entry, notice))).then(() => this.#offerOf(entries, notice));
      },
    };
  }

  #isDue({ server, listing, reading, failure }: Entry): boolean {
    if (failure) return this.options.clock.now() >= failure.nextTryAt;
    return !listing || server.hasChanged || reading !== undefined;
  }

  #read(entry: Entry, notice: (message: string) => void): Promise<void> {
    const { clock } = this.options;
    const startedAt = clock.now();
    entry.reading ??= readListing(entry).then(
      (listing) => {
        for (const problem of listing.problems) if (!entry.listing?.problems.includes(problem)) notice(problem);
        Object.assign(entry, { listing, reading: undefined, failure: undefined });
      },
      (error) => {
        const cure = error instanceof SignInNeeded ? "" : `Check mcpServers.${entry.server.name} in the config. `;
        const nextTryAt = clock.now() + (clock.now() - startedAt) * RETRY_SPACING;
        Object.assign(entry, { reading: undefined, failure: { reason: cure + explain(error), nextTryAt } });
      },
    );
    return entry.reading;
  }

  #fit(message: string): string {
    return clipMiddle(this.options.secrets.redact(message), LONGEST_NOTICE);
  }
}
