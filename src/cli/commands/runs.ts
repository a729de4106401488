import { parseJson } from "../../core/json.ts";
import { suggest } from "../../core/nearest.ts";
import type { RunSummary, StoredRun } from "../../runner/stored-types.ts";
import { type Api, withApi } from "../api.ts";
import { defineCommand, type FlagValues, usageError } from "../command.ts";
import { EXIT } from "../exit-codes.ts";
import { JSON_FLAG, PLACE_FLAGS } from "../flags.ts";
import { print, printJson, say } from "../output.ts";
import { describeRun, rowsOfRuns } from "../terminal/runs.ts";
import { table } from "../terminal/table.ts";

const FLAGS = {
  status: { value: "S", help: "list: queued, running, paused, completed, blocked or aborted" },
  agent: { value: "NAME", help: "list: only this agent's" },
  tenant: { value: "NAME", help: "list: only this tenant's" },
  limit: { value: "N", help: "list: only the latest N (default: 100)" },
  args: { value: "JSON", help: "approve: run the call with these arguments instead" },
  reason: { value: "TEXT", help: "approve, deny: what the model is told" },
  payload: { value: "JSON", help: "signal: what the tool gets" },
  id: { value: "ID", help: "signal: a second one with this id is ignored" },
  url: { value: "URL", help: "A running gateway (default: $KEELSON_URL). Its token is $KEELSON_TOKEN" },
  ...JSON_FLAG,
  ...PLACE_FLAGS,
} as const;

type Flags = FlagValues<typeof FLAGS>;
type Action = (api: Api, flags: Flags, runId: string, word?: string) => Promise<void>;

const ACTIONS: Record<string, Action> = {
  list,
  show: async (api, flags, runId) => report(flags, await api(pathOf(runId))),
  approve: (api, flags, runId, callId) => decide(api, flags, runId, callId, true),
  deny: (api, flags, runId, callId) => decide(api, flags, runId, callId, false),
  signal,
  abort: async (api, flags, runId) => report(flags, await api(`${pathOf(runId)}/abort`, {})),
};

export default defineCommand({
  usage: ["[list]", "show | abort RUN", "approve | deny RUN [CALL]", "signal RUN NAME"],
  about: `Works on submitted runs: in a database, through a running gateway, or in a state folder that no gateway is using.
list      the runs, latest first, with what each waits for
show      a run's result, or the calls that it waits for with their arguments
approve   let a waiting call run; without CALL, every call that waits
deny      refuse it, and tell the model
signal    send a signal to the run's session
abort     stop a queued, running or paused run`,
  flags: FLAGS,
  maxWords: 3,
  async run(flags, [name = "list", runId, word]) {
    const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
    if (!action) throw usageError(`Unknown action "${name}". ${suggest(name, Object.keys(ACTIONS))}`);
    if (action !== list && runId === undefined) throw usageError(`Name the run: keelson runs ${name} RUN.`);
    await withApi(flags, (api) => action(api, flags, runId?.trim() ?? "", word?.trim()));
    return EXIT.completed;
  },
});

const pathOf = (runId: string): string => `/v1/runs/${encodeURIComponent(runId)}`;

async function list(api: Api, { status, agent, tenant, limit, json }: Flags): Promise<void> {
  const filters = Object.entries({ status, agent, tenant, limit }).filter(
    (pair): pair is [string, string] => !!pair[1],
  );
  const page = await api<{ runs: RunSummary[]; nextOffset?: number }>(`/v1/runs?${new URLSearchParams(filters)}`);
  if (json) return printJson(page);
  if (page.runs.length === 0) return say('No submitted runs. Those of "keelson run" are in "keelson sessions list".');
  print(table(rowsOfRuns(page.runs), (await import("../terminal/width.ts")).widthOf));
  if (page.nextOffset) say("There are more. Raise --limit, or narrow the list with --status, --agent or --tenant.");
}

async function decide(
  api: Api,
  flags: Flags,
  runId: string,
  callId: string | undefined,
  approved: boolean,
): Promise<void> {
  const body = { callId, approved, args: jsonOf("args", flags.args), reason: flags.reason };
  report(flags, await api(`${pathOf(runId)}/approvals`, body));
}

async function signal(api: Api, flags: Flags, runId: string, name?: string): Promise<void> {
  if (!name) throw usageError('Name the signal: keelson runs signal RUN NAME. "keelson runs show RUN" lists them.');
  const body = { name, payload: jsonOf("payload", flags.payload), id: flags.id };
  const run = await api<StoredRun>(pathOf(runId));
  const sent = await api<{ repeated?: boolean }>(`/v1/sessions/${encodeURIComponent(run.sessionId)}/signals`, body);
  if (flags.json) printJson(sent);
  else print(sent.repeated ? "A signal with this id had been sent already." : "Sent.");
  const isAwaited = run.status === "paused" && run.waits?.some((wait) => wait.kind === "signal" && wait.name === name);
  if (!isAwaited && !sent.repeated) {
    say(`The run is not waiting for "${name}" now, so the signal is kept. "keelson runs show RUN" lists its waits.`);
  }
}

function report({ json }: Flags, run: StoredRun): void {
  if (json) printJson(run);
  else print(describeRun(run));
}

function jsonOf(flag: string, text: string | undefined): unknown {
  const value = text === undefined ? undefined : parseJson(text);
  if (text === undefined || value !== undefined) return value;
  throw usageError(`--${flag} must be JSON, in single quotes: --${flag} '{"amount": 25}'.`);
}
