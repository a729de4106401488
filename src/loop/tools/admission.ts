// Decides whether a call runs, is refused, or waits.
import { race } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import type { PendingCall } from "../../core/run.ts";
import { HOOKS } from "../../hooks/registry.ts";
import type { ApprovalRequirement } from "../../hooks/types.ts";
import { describeTool } from "../../tools/define.ts";
import type { CallCheck, Tool } from "../../tools/types.ts";
import { TO_MODEL } from "../instructions.ts";
import type { Run } from "../run.ts";
import type { OpenCall } from "../state/state.ts";
import { validateInTime } from "../validation.ts";
import { approvalOf, pendingOf, requestApproval } from "./approvals.ts";
import { checkCall } from "./checks.ts";
import { toolContext } from "./context.ts";

export interface Admitted {
  kind: "run";
  open: OpenCall;
  tool: Tool;
  /** As JSON, after any hook has changed them. */
  params: unknown;
  /** As the tool's schema gave them back. */
  args: unknown;
}

type Refusal = { kind: "refuse"; text: string };
/** The run was aborted or ran out of time before the call could be judged. */
type Undecided = { kind: "undecided" };
type Admission = Admitted | Refusal | Undecided | { kind: "wait"; call: PendingCall };

const NO_CHECK: CallCheck = {};

const refuse = (text: string): Refusal => ({ kind: "refuse", text });

/** A call that has started is repeated only if that was safe then and is safe now, and is never said not to have run. */
export async function admit(run: Run, open: OpenCall, isNext = true): Promise<Admission> {
  if (!open.started || open.refused) return judge(run, open, isNext);
  const repeatable = !open.startedUnsafe && run.toolbox.tools.get(open.call.name)?.replaySafe;
  const admission = repeatable ? await judge(run, open, isNext) : undefined;
  return admission && admission.kind !== "refuse" ? admission : refuse(TO_MODEL.outcomeUnknown);
}

/** A call that is not next is not refused for a problem, which the calls before it may yet remove. */
async function judge(run: Run, open: OpenCall, isNext: boolean): Promise<Admission> {
  const { call } = open;
  const tool = run.toolbox.tools.get(call.name);
  if (open.refused) return refuse(open.refused);
  if (run.toolbox.external.has(call.name)) {
    return { kind: "wait", call: { callId: call.id, tool: call.name, args: call.arguments } };
  }
  if (!tool) {
    return refuse(
      TO_MODEL.unknownTool(
        call.name,
        run.toolbox.specs.map(({ name }) => name),
      ),
    );
  }

  const approval = approvalOf(run, call.id);
  if (approval?.verdict === "denied" || approval?.verdict === "expired") return refuse(TO_MODEL[approval.verdict]);
  // What runs is exactly what was shown for approval.
  let admission = await validate(run, open, tool, approval ? approval.args : call.arguments);
  let requirement: ApprovalRequirement | undefined;
  if (!approval && admission.kind === "run" && run.hooks.has("before_tool_call")) {
    const guarded = await askGuards(run, open);
    if ("kind" in guarded) return guarded;
    requirement = guarded.requirement;
    admission = await validate(run, open, tool, guarded.params);
  }
  if (admission.kind !== "run") return admission;

  const isChecked = tool.check !== undefined || run.permissions.rules !== undefined;
  const { verdict, reason, problem } = isChecked ? await checkCall(run, open, tool, admission.args) : NO_CHECK;
  if (verdict === "deny") return refuse(TO_MODEL.blocked(reason ?? ""));
  if (problem !== undefined && isNext) return refuse(TO_MODEL.threw(problem));
  if (approval?.verdict === "approved") return admission;

  // `allow` speaks for the tools' own flags. A hook or a rule that asks for approval is always heard.
  const mode = verdict ?? run.permissions.approval;
  const byHook = requirement !== undefined || approval?.description !== undefined;
  if (verdict !== "ask" && !byHook) {
    if (mode === "allow" || (!approval && !(tool.needsApproval && (await needsApproval(run, admission)))))
      return admission;
  }
  if (verdict !== "ask" && run.permissions.approval === "deny") return refuse(TO_MODEL.denied);
  if (approval) return { kind: "wait", call: pendingOf(approval) };
  if (run.signal.aborted) return refuse(TO_MODEL.denied);
  if (verdict === "ask") requirement ??= { description: reason ?? "The tool asks for approval." };
  const asked = { callId: call.id, tool: tool.name, args: admission.params };
  return { kind: "wait", call: requestApproval(run, asked, requirement) };
}

async function validate(
  run: Run,
  open: OpenCall,
  tool: Tool,
  params: unknown,
): Promise<Admitted | Refusal | Undecided> {
  let copy: unknown;
  try {
    // A copy, so that a tool which changes its arguments cannot change the history.
    copy = JSON.parse(JSON.stringify(params));
  } catch (error) {
    return refuse(TO_MODEL.badArguments(messageOf(error)));
  }
  const timeoutMs = Math.min(tool.timeoutMs ?? Infinity, run.timeouts.toolMs);
  const validation = await validateInTime(run, describeTool(tool).schema, copy, timeoutMs);
  if (!validation) return { kind: "undecided" };
  return validation.ok
    ? { kind: "run", open, tool, params, args: validation.value }
    : refuse(TO_MODEL.badArguments(validation.problem));
}

async function askGuards(
  run: Run,
  { call }: OpenCall,
): Promise<Refusal | { params: unknown; requirement?: ApprovalRequirement }> {
  let params: unknown = structuredClone(call.arguments);
  let requirement: ApprovalRequirement | undefined;
  await run.session.commit();
  for await (const verdict of run.hooks.ask("before_tool_call", () => ({
    toolName: call.name,
    params,
    toolCallId: call.id,
  }))) {
    if (verdict.failed) return refuse(TO_MODEL.blocked("Its guard failed."));
    if (verdict.block) return refuse(TO_MODEL.blocked(String(verdict.blockReason ?? "")));
    params = verdict.params ?? params;
    if (verdict.requireApproval) requirement ??= isObject(verdict.requireApproval) ? verdict.requireApproval : {};
  }
  return { params, requirement };
}

/** A check that throws or hangs counts as a yes. */
async function needsApproval(run: Run, { open, tool, args }: Admitted): Promise<boolean> {
  if (typeof tool.needsApproval !== "function") return true;
  try {
    const checking = Promise.resolve(tool.needsApproval(args, toolContext(run, open, run)));
    const answer = await race(checking, run.clock, HOOKS.before_tool_call.timeoutMs, run.signal);
    return typeof answer !== "object" || Boolean(answer.value);
  } catch {
    return true;
  }
}
