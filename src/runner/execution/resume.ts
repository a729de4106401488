// Puts a resume, and the messages that come with it, into the run's journal.

import { KeelsonError } from "../../core/errors.ts";
import { canonicalJson } from "../../core/json.ts";
import type { Answers } from "../../core/waits.ts";
import { mergeRequest } from "../../loop/state/fold.ts";
import type { SessionState } from "../../loop/state/state.ts";
import { findCall, findWait, openCalls, openWaits, ownWait } from "../../loop/state/waits.ts";
import type { Toolbox } from "../../loop/tools/toolbox.ts";
import { checkChangedArguments, decisionOf } from "../../loop/waits/decisions.ts";
import { describeTool } from "../../tools/define.ts";
import { type Opening, withGuards } from "./begin.ts";
import { recordMessage } from "./message.ts";
import { changesOf } from "./plan.ts";

const misuse = (message: string): KeelsonError => new KeelsonError("usage", message);

export async function resumeRun({ generation, plan, session, liveRun, hooks, toolbox }: Opening): Promise<void> {
  const { state } = session;
  const { settings } = generation;
  const { resume = {} } = plan;
  const changes = changesOf(resume);
  const request = mergeRequest(state.run.request, changes);
  await generation.checkModels(request, plan.parent?.run);
  if (!plan.runId) checkAnswers(resume, state, toolbox);
  if (!plan.stored) await checkArguments(resume, state, toolbox);

  session.record({
    type: "run.resume",
    changes: withGuards(changes, state.run.request, settings),
    totals: state.totals,
  });
  // An answer that is still in the inbox after a crash must not fit a new call.
  for (const callId of Object.keys({ ...resume.approvals, ...resume.results })) session.callIds.add(callId);
  // The caller may have run a call that was not waiting for it, or that paused before waits were recorded.
  for (const open of openCalls(state)) {
    const { id: callId, name, arguments: args } = open.call;
    if (!Object.hasOwn(resume.results ?? {}, callId) || ownWait(open, "external")) continue;
    session.record({ type: "wait.start", wait: { callId, key: "external", kind: "external", name, args } });
  }
  const run = { session, hooks, settings, emit: liveRun.emit };
  for (const message of resume.messages ?? []) await recordMessage(run, message, request.system ?? settings.system);
}

function checkAnswers({ approvals = {}, results = {} }: Answers, state: SessionState, toolbox: Toolbox): void {
  const calls = openCalls(state);
  const asked = calls.flatMap(({ waits = [] }) => waits.filter(({ kind }) => kind === "approval"));
  const external = openWaits(state).filter(({ kind }) => kind === "external");
  checkIds(
    "approvals",
    approvals,
    asked.map(({ callId }) => callId),
  );
  checkIds("results", results, [
    ...new Set([...calls.map(({ call }) => call.id), ...external.map(({ callId }) => callId)]),
  ]);
  for (const { callId, name, outcome } of asked.filter((wait) => Object.hasOwn(approvals, wait.callId))) {
    const { approved, args } = decisionOf(approvals[callId]);
    const first = outcome?.decision;
    if (first && canonicalJson([first.approved, first.args]) !== canonicalJson([approved, args])) {
      throw misuse(`The call ${JSON.stringify(callId)} has already been decided otherwise, and that decision stands.`);
    }
    if (approved && !callId.includes("/") && !toolbox.tools.has(name) && !toolbox.external.has(name)) {
      throw misuse(
        `The approved call needs the tool "${name}". Resume with the \`tools\` or plugins that the run had.`,
      );
    }
  }
}

async function checkArguments({ approvals = {} }: Answers, state: SessionState, { tools }: Toolbox): Promise<void> {
  for (const [callId, approval] of Object.entries(approvals)) {
    const wait = findWait(findCall(state, callId), { callId, key: "approval" });
    const tool = wait && !callId.includes("/") ? tools.get(wait.name) : undefined;
    if (wait) await checkChangedArguments(wait, decisionOf(approval), tool && describeTool(tool).schema);
  }
}

function checkIds(option: string, given: object, waiting: readonly string[]): void {
  const unknown = Object.keys(given).find((id) => !waiting.includes(id));
  if (unknown === undefined) return;
  const cure =
    waiting.length > 0
      ? `The calls that wait are: ${waiting.join(", ")}.`
      : `No call waits, so resume without ${option}.`;
  throw misuse(`No call ${JSON.stringify(unknown)} is waiting. ${cure}`);
}
