// Checks what a caller gives a run, before anything is queued.

import { checkRunRequest } from "../../config/run-shape.ts";
import { KeelsonError } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { attachmentsOf, type Content, textOf } from "../../core/messages.ts";
import { resolve } from "../../core/node.ts";
import type { Mode, StoredRequest, WhilePaused } from "../../core/run.ts";
import { checkStorable } from "../../core/storable.ts";
import type { Answers } from "../../core/waits.ts";
import { decisionOf } from "../../loop/waits/decisions.ts";
import { checkName, checkSessionId } from "../../store/ids.ts";
import type { JobInput } from "../../store/inbox.ts";
import { compileSchema } from "../../tools/schema.ts";
import type { LivePlan } from "../execution/plan.ts";
import type { ImageInput, LiveOptions, ResumeOptions, RunOptions } from "../types.ts";
import { fileParts } from "./files.ts";
import { repairHistory } from "./history.ts";
import { imagePart } from "./images.ts";

/** Far beyond any context window. */
export const MAX_PROMPT_CHARS = 16_000_000;
const MODES: readonly Mode[] = ["followup", "steer", "collect", "interrupt"];
const WHILE_PAUSED: readonly WhilePaused[] = ["replace", "wait", "answer"];

export const misuse = (message: string): KeelsonError => new KeelsonError("usage", message);

export type NewRun = Pick<LivePlan, "runId" | "live" | "ephemeral"> & { sessionId?: string; input: JobInput };

export function readRunOptions(options: RunOptions): NewRun {
  if (!isObject(options)) throw misuse("A run takes an object, such as { prompt }.");
  const {
    sessionId,
    runId,
    prompt,
    images,
    files,
    history: given = [],
    mode,
    whilePaused,
    ephemeral,
    ...named
  } = options as RunOptions;
  const { agent, tenant, caller, ...rest } = named;
  if (sessionId !== undefined) checkSessionId(sessionId);
  if (mode !== undefined && !MODES.includes(mode)) throw misuse(`\`mode\` must be one of: ${MODES.join(", ")}.`);
  if (whilePaused !== undefined && !WHILE_PAUSED.includes(whilePaused)) {
    throw misuse(`\`whilePaused\` must be one of: ${WHILE_PAUSED.join(", ")}.`);
  }
  for (const [what, name] of Object.entries({ agent, tenant, caller })) if (name !== undefined) checkName(what, name);

  const history = repairHistory(given);
  const goesOn =
    prompt === undefined && !images?.length && !files?.length && (history.at(-1)?.role ?? "assistant") !== "assistant";
  const content = goesOn ? [] : promptContent(prompt, images, files);
  const attachments = attachmentsOf(content);
  const { request, live } = readCommon(runId, rest);
  if (agent !== undefined && (live.tools || live.externalTools)) {
    throw misuse("A run that names an agent has that agent's tools. Leave out `tools` and `externalTools`.");
  }
  if (agent !== undefined) request.context = storableContext(live.context);
  else if (live.context !== undefined) request.hasLiveContext = true;
  const lists = {
    attachments: attachments.length > 0 ? attachments : undefined,
    history: history.length > 0 ? history : undefined,
  };
  const input = {
    ...withoutUndefined({ ...request, ...lists, mode, whilePaused, agent, tenant, caller }),
    prompt: textOf(content),
  };
  return { sessionId, runId, input, live, ephemeral };
}

export function readResumeOptions(options: ResumeOptions): LivePlan {
  if (!isObject(options)) throw misuse("A resume takes an object, such as { sessionId }.");
  const { sessionId, runId, approvals = {}, results = {}, ...rest } = options as ResumeOptions;
  checkSessionId(sessionId);
  const { request, live } = readCommon(runId, rest);
  if (!isObject(results) || !Object.values(results).every((result) => typeof result === "string")) {
    throw misuse("`results` must map each call id to text.");
  }
  return { sessionId, runId, live, resume: { ...request, approvals: readApprovals(approvals), results } };
}

export function readApprovals(approvals: unknown): NonNullable<Answers["approvals"]> {
  if (!isObject(approvals)) throw misuse("`approvals` must map each call id to true or false, or to { approved, … }.");
  return Object.fromEntries(Object.entries(approvals).map(([callId, approval]) => [callId, decisionOf(approval)]));
}

export function storableContext(context: unknown): unknown {
  return checkStorable(context, "The `context` of a submitted run, or of one that names an agent,", MAX_PROMPT_CHARS);
}

function readCommon(
  runId: string | undefined,
  options: LiveOptions & Pick<RunOptions, "clientTools" | "client">,
): { request: StoredRequest; live: LiveOptions } {
  const { signal, tools, externalTools, context, outputSchema, onEvent, approve, clientTools, client, ...stored } =
    options;
  if (runId !== undefined && !(typeof runId === "string" && /^[\w.:-]{1,100}$/.test(runId))) {
    throw misuse("`runId` must be 1 to 100 letters, digits, dots, colons, hyphens or underscores.");
  }
  if (signal !== undefined && typeof signal?.addEventListener !== "function") {
    throw misuse("`signal` must be an AbortSignal.");
  }
  const request: StoredRequest = checkRunRequest(stored);
  if (request.cwd) request.cwd = resolve(request.cwd);
  if (outputSchema) request.outputSchema = compileSchema(outputSchema).json;
  if (clientTools && !Array.isArray(clientTools)) throw misuse("`clientTools` must be an array.");
  if (clientTools) request.clientTools = clientTools;
  if (client) request.client = client;
  return { request, live: { signal, tools, externalTools, context, outputSchema, onEvent, approve } };
}

export function promptContent(prompt: unknown, images: readonly ImageInput[] = [], files: unknown = []): Content {
  if (!Array.isArray(images)) throw misuse("`images` must be an array.");
  const text = prompt ?? "";
  if (typeof text !== "string") throw misuse("`prompt` must be text.");
  if (text.length > MAX_PROMPT_CHARS) {
    throw misuse(
      `The prompt is over the limit of ${MAX_PROMPT_CHARS} characters. Save it in a file that a tool can read in pages.`,
    );
  }
  const parts = [...images.map(imagePart), ...fileParts(files)];
  if (text.trim() !== "") return [{ type: "text", text: text.toWellFormed() }, ...parts];
  if (parts.length === 0) throw misuse("The prompt is empty. Say what the agent should do.");
  return parts;
}

/** So that what is left out does not hide an agent's option. */
export function withoutUndefined<Fields extends object>(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
}
