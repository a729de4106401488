// Puts a new or resumed run into its session's journal.
import { applyToolChoicePolicy } from "@keelson/policy";
import type { Settings } from "../config/types.ts";
import { DEFAULT_MEMORY_SCOPE, MAX_NOTES_CHARS, presentNotes } from "../context/memory.ts";
import { KeelsonError, messageOf } from "../core/errors.ts";
import { type ToolCallPart, textContent, textOf } from "../core/messages.ts";
import { joinGuards, type StoredRequest } from "../core/permissions.ts";
import type { RunRequest } from "../core/run.ts";
import { headOf } from "../core/text.ts";
import type { HookDispatch } from "../hooks/dispatch.ts";
import type { Ending } from "../loop/run.ts";
import { mergeRequest } from "../loop/state/fold.ts";
import type { Session } from "../loop/state/session.ts";
import { answerApproval } from "../loop/tools/approvals.ts";
import { closeOpenCalls } from "../loop/tools/batch.ts";
import type { Toolbox } from "../loop/tools/toolbox.ts";
import type { Generation } from "./generation.ts";
import { redacted, withFreshIds } from "./history.ts";
import type { Order } from "./inputs.ts";
import { type Opening, openingHooks } from "./opening-hooks.ts";

const TITLE_LENGTH = 100;

export interface Beginning {
  generation: Generation;
  order: Order;
  session: Session;
  runId: string;
  signal: AbortSignal;
  hooks: HookDispatch;
  toolbox: Toolbox;
}

/** `stored` is false when the session was left as it was. */
export type Begun = { ending?: Ending; stored: true } | { ending: Ending; stored: false; text: string };

/** Gives an ending when a hook has answered or blocked, so that no model is called. */
export async function beginRun(beginning: Beginning): Promise<Begun> {
  const { generation, order, session, runId, signal, hooks, toolbox } = beginning;
  const { settings } = generation;
  const { secrets } = settings;
  const asked: Opening = { request: { cwd: generation.cwd, ...order.request }, prompt: order.prompt };
  checkToolChoice(asked.request, toolbox);
  if (settings.memory.enabled && !order.ephemeral) asked.notes = await savedNotes(generation, asked.request);
  const messages = [...session.state.messages, ...order.history];
  const { request, prompt, reply, blocked } = await openingHooks(hooks, settings, asked, messages);
  await generation.checkModels(request, order.parent);
  signal.throwIfAborted();

  const ending = endingByHook(reply, blocked);
  // A message that never reaches the model must not cost the run before it its open calls.
  if (ending && session.state.batch) return { ending, stored: false, text: reply ?? "" };

  await closeOpenCalls(session);
  const { totals, steers } = session.state;
  if (steers.length > 0) session.record({ type: "steer.deliver" });
  const title = totals.title || (blocked ? "" : titleOf(secrets.redact(textOf(order.prompt))));
  if (request.system) request.system = secrets.redact(request.system);
  session.record({
    type: "run.start",
    runId,
    request: withGuards(request, {}, settings),
    totals: { ...totals, title, runs: totals.runs + 1 },
  });
  if (blocked) return { ending, stored: true };

  const added = withFreshIds(order.history, session.callIds);
  if (prompt.length > 0) added.push({ role: "user", content: prompt, runId });
  if (reply) added.push({ role: "assistant", content: textContent(reply) });
  for (const message of added) session.record({ type: "message", message: redacted(secrets, message) });
  return { ending, stored: true };
}

/** The config's rules, sandbox and plugins are stored with the run. A resume can add to them, and takes none away. */
function withGuards(request: RunRequest, stored: StoredRequest, settings: Settings): StoredRequest {
  const guards = joinGuards(stored.guards, { ...settings.tools, plugins: settings.loadedPlugins ?? settings.plugins });
  return guards ? { ...request, guards } : request;
}

function endingByHook(reply: string | undefined, blocked: string | undefined): Ending | undefined {
  if (blocked) return { status: "blocked", reason: "hook_block", message: blocked };
  return reply === undefined ? undefined : { status: "completed" };
}

export async function resumeRun({ generation, order, session, toolbox }: Beginning): Promise<Begun> {
  const { run, batch, totals } = session.state;
  const { settings } = generation;
  // The options of a repeated start are already stored, with what the hooks made of them.
  const changes = order.kind === "resume" ? order.request : {};
  await generation.checkModels(mergeRequest(run.request, changes), order.parent);
  const open = batch?.calls.filter(({ result }) => !result).map(({ call }) => call) ?? [];
  if (!order.runId) {
    const idsOf = (calls: readonly { id: string }[]): string[] => calls.map(({ id }) => id);
    checkIds("approvals", order.approvals, batch?.approvals.map(({ callId }) => callId) ?? []);
    checkIds("results", order.results, idsOf(open));
    checkApprovedTools(order, open, toolbox);
  }

  session.record({ type: "run.resume", changes: withGuards(changes, run.request, settings), totals });
  for (const [callId, approved] of Object.entries(order.approvals)) {
    answerApproval({ session }, callId, approved);
  }
  for (const { id, name } of open.filter(({ id }) => Object.hasOwn(order.results, id))) {
    const content = textContent(settings.secrets.redact(order.results[id] || "(no output)"));
    const message = { role: "toolResult", toolCallId: id, toolName: name, content } as const;
    session.record({ type: "tool.end", message, signature: id });
  }
  return { stored: true };
}

function checkApprovedTools({ approvals }: Order, open: readonly ToolCallPart[], { tools }: Toolbox): void {
  const lost = open.find(({ id, name }) => approvals[id] === true && !tools.has(name));
  if (!lost) return;
  throw new KeelsonError(
    "usage",
    `The approved call needs the tool "${lost.name}". Resume with the \`tools\` or plugins that the run had.`,
  );
}

export function titleOf(prompt: string): string {
  return headOf(prompt.trim(), TITLE_LENGTH).replace(/\s+/g, " ");
}

function checkIds(option: string, given: object, waiting: readonly string[]): void {
  const unknown = Object.keys(given).find((id) => !waiting.includes(id));
  if (unknown === undefined) return;
  const cure =
    waiting.length > 0
      ? `The calls that wait are: ${waiting.join(", ")}.`
      : `No call waits, so resume without ${option}.`;
  throw new KeelsonError("usage", `No call ${JSON.stringify(unknown)} is waiting. ${cure}`);
}

function checkToolChoice({ toolChoice }: RunRequest, { specs }: Toolbox): void {
  if (!toolChoice) return;
  try {
    applyToolChoicePolicy({
      tools: specs,
      toolChoice: typeof toolChoice === "string" ? toolChoice : { type: "function", function: toolChoice },
    });
  } catch (error) {
    throw new KeelsonError("usage", `${messageOf(error)} Change \`toolChoice\`, or give the run that tool.`);
  }
}

/** A run is worth more than its notes. */
async function savedNotes(
  { notes }: Generation,
  { memoryScope = DEFAULT_MEMORY_SCOPE }: RunRequest,
): Promise<string | undefined> {
  return presentNotes(await notes.read(memoryScope, MAX_NOTES_CHARS).catch(() => ""));
}
