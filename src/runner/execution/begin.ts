// Puts a new run into its session's journal.
import { applyToolChoicePolicy } from "@keelson/policy";
import type { Settings } from "../../config/types.ts";
import { KeelsonError, messageOf } from "../../core/errors.ts";
import { textContent } from "../../core/messages.ts";
import { preloadable } from "../../core/on-demand.ts";
import { joinGuards } from "../../core/permissions.ts";
import type { RunRequest, StoredRequest } from "../../core/run.ts";
import { headOf } from "../../core/text.ts";
import { chargeLostCall, crashTimeOf } from "../../loop/admission/billing.ts";
import { loadTools } from "../../loop/load.ts";
import type { Ending } from "../../loop/run.ts";
import type { Session } from "../../loop/state/session.ts";
import { openCalls } from "../../loop/state/waits.ts";
import type { Toolbox } from "../../loop/tools/toolbox.ts";
import { contentOf } from "../../scheduler/rules/messages.ts";
import type { JobInput } from "../../store/inbox.ts";
import type { Generation } from "../generation.ts";
import { redacted, repairHistory, withFreshIds } from "../inputs/history.ts";
import type { Equipment } from "./equip.ts";
import type { LiveRun } from "./live-run.ts";
import { type Asked, openingHooks } from "./opening-hooks.ts";
import type { LivePlan } from "./plan.ts";

const loadMemory = preloadable(() => import("../../context/memory.ts"));

const TITLE_LENGTH = 100;

export interface Opening extends Equipment {
  generation: Generation;
  plan: LivePlan;
  liveRun: LiveRun;
  session: Session;
}

interface Beginning extends Opening {
  /** The plan's input, over its agent's options. */
  request: StoredRequest;
  /** Lets the durable calls of the run that this one replaces undo their steps. */
  cancelEarlier(): Promise<void>;
}

/** `stored` is false when the session was left as it was. */
export type Begun = { ending?: Ending; stored: true } | { ending: Ending; stored: false; text: string };

/** Gives an ending when a hook has answered or blocked, so that no model is called. */
export async function beginRun(beginning: Beginning): Promise<Begun> {
  const { generation, plan, liveRun, session, hooks, toolbox } = beginning;
  const { runId, signal } = liveRun;
  const { settings } = generation;
  const { secrets } = settings;
  const input = beginning.request as JobInput;
  const { prompt: text, attachments, history: given = [], replacesHistory, mode, whilePaused, ...options } = input;
  const history = plan.stored ? repairHistory(given) : given;
  const asked: Asked = { request: { cwd: generation.cwd, ...options }, prompt: contentOf(input) };
  checkToolChoice(asked.request, toolbox);
  if (settings.memory.enabled && !plan.ephemeral) asked.notes = await savedNotes(generation, asked.request);
  const messages = [...(replacesHistory ? [] : session.state.messages), ...history];
  const { request, prompt, reply, blocked } = await openingHooks(hooks, settings, asked, messages);
  await generation.checkModels(request, plan.parent?.run);
  signal.throwIfAborted();

  const ending = endingByHook(reply, blocked);
  const hasOpenCalls = openCalls(session.state).length > 0;
  // A message that never reaches the model must not cost the run before it its open calls.
  if (ending && hasOpenCalls) return { ending, stored: false, text: reply ?? "" };
  await chargeLostCall({ bill: generation.bill, session, parent: plan.parent?.run }, crashTimeOf(session));
  if (hasOpenCalls) {
    await beginning.cancelEarlier();
    await (await loadTools()).closeOpenCalls(session);
  }
  const { totals, steers } = session.state;
  if (steers.length > 0) session.record({ type: "steer.deliver" });
  const title = totals.title || (blocked ? "" : titleOf(secrets.redact(text)));
  if (request.system) request.system = secrets.redact(request.system);
  const parent = totals.parent ?? plan.parent?.run.session.id;
  session.record({
    type: "run.start",
    runId,
    ...(replacesHistory && !blocked && { replacesHistory }),
    request: withGuards(request, {}, settings),
    totals: { ...totals, title, runs: totals.runs + 1, tenant: options.tenant, parent },
  });
  if (blocked) return { ending, stored: true };

  if (replacesHistory) session.callIds.clear();
  const added = withFreshIds(history, session.callIds);
  if (prompt.length > 0) added.push({ role: "user", content: prompt, runId });
  if (reply) added.push({ role: "assistant", content: textContent(reply) });
  for (const message of added) session.record({ type: "message", message: redacted(secrets, message) });
  return { ending, stored: true };
}

/** The config's rules, sandbox and plugins are stored with the run. A resume can add to them, and takes none away. */
export function withGuards(request: StoredRequest, stored: StoredRequest, settings: Settings): StoredRequest {
  const guards = joinGuards(stored.guards, { ...settings.tools, plugins: settings.loadedPlugins ?? settings.plugins });
  return guards ? { ...request, guards } : request;
}

function endingByHook(reply: string | undefined, blocked: string | undefined): Ending | undefined {
  if (blocked) return { status: "blocked", reason: "hook_block", message: blocked };
  return reply === undefined ? undefined : { status: "completed" };
}

export function titleOf(prompt: string): string {
  return headOf(prompt.trim(), TITLE_LENGTH).replace(/\s+/g, " ");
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
async function savedNotes({ notes }: Generation, request: StoredRequest): Promise<string | undefined> {
  const { MAX_NOTES_CHARS, noteScopeOf, presentNotes } = await loadMemory();
  return presentNotes(await notes.read(noteScopeOf(request), MAX_NOTES_CHARS).catch(() => ""));
}
