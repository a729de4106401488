// Checks what a caller gives a run, before anything is queued.
import { resolve } from "node:path";
import { checkRunRequest } from "../config/run-shape.ts";
import { KeelsonError } from "../core/errors.ts";
import { isObject } from "../core/json.ts";
import type { Content, Message } from "../core/messages.ts";
import type { RunRequest } from "../core/run.ts";
import type { Run } from "../loop/run.ts";
import { checkSessionId } from "../store/ids.ts";
import { compileSchema } from "../tools/schema.ts";
import { repairHistory } from "./history.ts";
import { imagePart } from "./images.ts";
import type { ImageInput, LiveOptions, Mode, ResumeOptions, RunOptions } from "./types.ts";

/** Far beyond any context window. */
const MAX_PROMPT_CHARS = 16_000_000;
const MODES: readonly Mode[] = ["followup", "steer", "collect", "interrupt"];

/** A checked request to start or resume a run. */
export interface Order {
  kind: "new" | "resume";
  sessionId: string;
  runId?: string;
  /** For a resume, the changes. */
  request: RunRequest;
  live: LiveOptions;
  mode: Mode;
  prompt: Content;
  history: Message[];
  approvals: Readonly<Record<string, boolean>>;
  results: Readonly<Record<string, string>>;
  ephemeral?: boolean;
  parent?: Run;
}

const misuse = (message: string): KeelsonError => new KeelsonError("usage", message);

export function newRunOrder(options: RunOptions, newSessionId: () => string): Order {
  if (!isObject(options)) throw misuse("A run takes an object, such as { prompt }.");
  const {
    sessionId = newSessionId(),
    runId,
    prompt,
    images,
    history: given = [],
    mode = "followup",
    ephemeral,
    ...rest
  } = options as RunOptions;
  if (!MODES.includes(mode)) throw misuse(`\`mode\` must be one of: ${MODES.join(", ")}.`);
  const history = repairHistory(given);
  const goesOn = prompt === undefined && !images?.length && (history.at(-1)?.role ?? "assistant") !== "assistant";
  const content = goesOn ? [] : promptContent(prompt, images);
  return { ...common(sessionId, runId, rest), kind: "new", mode, prompt: content, history, ephemeral };
}

export function resumeOrder(options: ResumeOptions): Order {
  if (!isObject(options)) throw misuse("A resume takes an object, such as { sessionId }.");
  const { sessionId, runId, approvals = {}, results = {}, ...rest } = options as ResumeOptions;
  if (!holdsOnly(approvals, "boolean")) throw misuse("`approvals` must map each call id to true or false.");
  if (!holdsOnly(results, "string")) throw misuse("`results` must map each call id to text.");
  return { ...common(sessionId, runId, rest), approvals, results };
}

function common(sessionId: string, runId: string | undefined, options: LiveOptions): Order {
  const { signal, tools, externalTools, context, outputSchema, onEvent, approve, ...stored } = options;
  checkSessionId(sessionId);
  if (runId !== undefined && !(typeof runId === "string" && /^[\w.:-]{1,100}$/.test(runId))) {
    throw misuse("`runId` must be 1 to 100 letters, digits, dots, colons, hyphens or underscores.");
  }
  if (signal !== undefined && typeof signal?.addEventListener !== "function") {
    throw misuse("`signal` must be an AbortSignal.");
  }
  const request = checkRunRequest(stored);
  if (request.cwd) request.cwd = resolve(request.cwd);
  if (outputSchema) request.outputSchema = compileSchema(outputSchema).json;
  const live = { signal, tools, externalTools, context, outputSchema, onEvent, approve };
  return {
    kind: "resume",
    sessionId,
    runId,
    request,
    live,
    mode: "followup",
    prompt: [],
    history: [],
    approvals: {},
    results: {},
  };
}

export function promptContent(prompt: unknown, images: readonly ImageInput[] = []): Content {
  if (!Array.isArray(images)) throw misuse("`images` must be an array.");
  const text = prompt ?? "";
  if (typeof text !== "string") throw misuse("`prompt` must be text.");
  if (text.length > MAX_PROMPT_CHARS) {
    throw misuse(
      `The prompt is over the limit of ${MAX_PROMPT_CHARS} characters. Save it in a file that a tool can read in pages.`,
    );
  }
  const parts = images.map(imagePart);
  if (text.trim() !== "") return [{ type: "text", text: text.toWellFormed() }, ...parts];
  if (parts.length === 0) throw misuse("The prompt is empty. Say what the agent should do.");
  return parts;
}

function holdsOnly(record: unknown, type: string): boolean {
  return isObject(record) && Object.values(record).every((value) => typeof value === type);
}
