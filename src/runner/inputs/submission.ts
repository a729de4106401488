// Checks what a caller gives a stored run. All of it must outlive this process.
import { isObject } from "../../core/json.ts";
import { checkStorable } from "../../core/storable.ts";
import { describeExternal } from "../../loop/tools/toolbox.ts";
import type { Submission } from "../../scheduler/stored/submit.ts";
import type { SignalInput } from "../../scheduler/stored/types.ts";
import { checkName, checkSessionId } from "../../store/ids.ts";
import type { JobInput } from "../../store/inbox.ts";
import type { ExternalTool } from "../../tools/types.ts";
import type { SubmitOptions } from "../stored-types.ts";
import { MAX_PROMPT_CHARS, misuse, readRunOptions, storableContext, withoutUndefined } from "./options.ts";

const LONGEST_DELAY_MS = 100 * 365 * 86_400_000;
const LONGEST_KEY = 1000;

export function readSubmission(options: SubmitOptions): Submission {
  if (!isObject(options)) throw misuse("`submit` takes an object, such as { agent, prompt }.");
  const { tenant, delayMs, idempotencyKey, idempotencyBody, ownRunsOnly, maxQueued, ...rest } =
    options as SubmitOptions;
  if (delayMs !== undefined && !(typeof delayMs === "number" && delayMs >= 0 && delayMs <= LONGEST_DELAY_MS)) {
    throw misuse("`delayMs` must be a number of milliseconds, from 0 to 100 years.");
  }
  checkKey(idempotencyKey);
  const { sessionId, runId, live, ephemeral, input: given } = readRunOptions({ ...rest, tenant: tenant ?? undefined });
  const { tools, signal, onEvent, approve } = live;
  const [unstorable] = Object.keys(withoutUndefined({ tools, signal, onEvent, approve, ephemeral }));
  if (unstorable) {
    throw misuse(
      `A submitted run cannot keep \`${unstorable}\`. Put its tools in an agent, and follow it with \`runner.runs\`.`,
    );
  }

  const { hasLiveContext, ...stored } = given;
  const input: JobInput = withoutUndefined({
    ...stored,
    context: storableContext(live.context),
    externalTools: live.externalTools?.map(storableTool),
    whilePaused: stored.whilePaused ?? (stored.agent === undefined ? undefined : "wait"),
    // These get a turn of their own.
    mode: stored.mode === "steer" && (stored.attachments || stored.history) ? "followup" : stored.mode,
  });
  const hasNoTenant = tenant === null;
  return { sessionId, runId, input, hasNoTenant, ownRunsOnly, delayMs, idempotencyKey, idempotencyBody, maxQueued };
}

export function checkKey(key: unknown): void {
  if (key === undefined || (typeof key === "string" && key !== "" && key.length <= LONGEST_KEY)) return;
  throw misuse(`\`idempotencyKey\` must be text of 1 to ${LONGEST_KEY} characters.`);
}

export function readSignal(signal: SignalInput): SignalInput {
  if (!isObject(signal)) throw misuse("`signal` takes an object, such as { sessionId, name, payload }.");
  const { sessionId, name, payload, id } = signal as SignalInput;
  checkSessionId(sessionId);
  checkName("name", name);
  if (id !== undefined) checkName("id", id);
  return { sessionId, name, id, payload: checkStorable(payload, "A signal's `payload`") };
}

/** A result that is not text reaches the model as JSON. */
export function readResults(results: unknown): Record<string, string> {
  if (!isObject(results)) throw misuse("The results must map each call id to text or JSON.");
  return Object.fromEntries(
    Object.entries(results).map(([callId, given]) => {
      const result = checkStorable(given ?? "", "A tool's result", MAX_PROMPT_CHARS);
      return [callId, typeof result === "string" ? result : JSON.stringify(result)];
    }),
  );
}

function storableTool(tool: ExternalTool): NonNullable<JobInput["externalTools"]>[number] {
  const { needsApproval } = tool;
  if (typeof needsApproval === "function") {
    throw misuse(
      `The \`needsApproval\` of "${tool.name}" is a function, which cannot be stored. Put the tool in an agent.`,
    );
  }
  return withoutUndefined({ ...describeExternal(tool).spec, needsApproval });
}
