// Decides whether a call runs, is refused, or waits.
import { race } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { isObject } from "../../core/json.ts";
import { textContent, textOf } from "../../core/messages.ts";
import { HOOKS } from "../../hooks/registry.ts";
import type { ApprovalRequirement } from "../../hooks/types.ts";
import { describeTool } from "../../tools/define.ts";
import type { CallCheck, Tool, ToolOutput } from "../../tools/types.ts";
import { TO_MODEL } from "../instructions.ts";
import type { Run } from "../run.ts";
import { resultOfAbandoned, stepLabel, stepReport } from "../state/call-reports.ts";
import type { OpenCall } from "../state/state.ts";
import { ownWait } from "../state/waits.ts";
import { validateInTime } from "../validation.ts";
import { requestApproval } from "../waits/approvals.ts";
import { endWait, startWait } from "../waits/waits.ts";
import { checkCall } from "./checks.ts";
import { toolContext } from "./context.ts";
import { failed } from "./result.ts";

export interface VettedCall {
  kind: "run";
  open: OpenCall;
  tool: Tool;
  /** As JSON, after any hook has changed them. */
  params: unknown;
  /** As the tool's schema gave them back. */
  args: unknown;
}

/** The call gets this result without running. */
type Refusal = { kind: "end"; output: ToolOutput };
/** The run was aborted or ran out of time before the call could be judged. */
type Undecided = { kind: "undecided" };
type Ruling = VettedCall | Refusal | Undecided | { kind: "wait" };

const NO_CHECK: CallCheck = {};
const WAIT: Ruling = { kind: "wait" };

const refuse = (text: string): Refusal => ({ kind: "end", output: failed(text) });

export async function vet(run: Run, open: OpenCall, isNext = true): Promise<Ruling> {
  const { call, refused, started } = open;
  if (refused) return refuse(refused);
  if (started) return vetAgain(run, open);
  const external = ownWait(open, "external");
  if (external?.outcome) return { kind: "end", output: answerOf(run, external.outcome.result) };
  if (external) return WAIT;

  const { tools, external: externals, specs } = run.toolbox;
  const tool = tools.get(call.name) ?? externals.get(call.name);
  const ruling = tool && (await judge(run, open, tool, isNext));
  if (!externals.has(call.name) || (ruling && ruling.kind !== "run")) {
    return (
      ruling ??
      refuse(
        TO_MODEL.unknownTool(
          call.name,
          specs.map(({ name }) => name),
        ),
      )
    );
  }
  const args = ruling?.params ?? call.arguments;
  startWait(run, { callId: call.id, key: "external", kind: "external", name: call.name, args });
  return WAIT;
}

/** A call that has started is repeated only if that was safe then and is safe now, and is never said not to have run. */
async function vetAgain(run: Run, open: OpenCall): Promise<Ruling> {
  const tool = run.toolbox.tools.get(open.call.name);
  const cutOff = Object.values(open.steps ?? {}).find(({ outcome, replaySafe }) => !outcome && !replaySafe);
  if (cutOff) return refuse(`${TO_MODEL.stepUnknown(stepLabel(cutOff))} ${stepReport(open)}`);
  let ruling: Ruling | undefined;
  // A durable call has passed its guards, and goes on with the arguments that they let through.
  if (tool?.durable && open.durable && !open.undoing && !open.startedUnsafe)
    ruling = await validate(run, open, tool, open.durable.args);
  else if (tool?.replaySafe && !open.startedUnsafe && !open.durable) ruling = await judge(run, open, tool, true);
  return ruling && ruling.kind !== "end" ? ruling : refuse(textOf(resultOfAbandoned(open).content));
}

function answerOf({ settings }: Run, result: string | undefined): ToolOutput {
  return { content: textContent(settings.secrets.redact(result || "(no output)")) };
}

/** A call that is not next is not refused for a problem, which the calls before it may yet remove. */
async function judge(run: Run, open: OpenCall, tool: Tool, isNext: boolean): Promise<Ruling> {
  const approval = ownWait(open, "approval");
  const { decision, timedOut } = approval?.outcome ?? {};
  if (timedOut && !approval?.allowOnExpiry) return refuse(TO_MODEL.expired);
  if (decision?.approved === false) return refuse(TO_MODEL.denied + TO_MODEL.reasonGiven(decision.reason));

  // What runs is exactly what was shown for approval, unless the approver has changed it.
  const params = decision?.args ?? (approval ? approval.args : open.call.arguments);
  let ruling = await validate(run, open, tool, params);
  let requirement: ApprovalRequirement | undefined;
  const isUnguarded = !approval || decision?.args !== undefined;
  if (isUnguarded && ruling.kind === "run" && run.hooks.has("before_tool_call")) {
    const guarded = await askGuards(run, open, params);
    if ("kind" in guarded) return guarded;
    requirement = guarded.requirement;
    ruling = await validate(run, open, tool, guarded.params);
  }
  if (ruling.kind !== "run") return ruling;

  const isChecked = tool.check !== undefined || run.permissions.rules !== undefined;
  const { verdict, reason, problem } = isChecked ? await checkCall(run, open, tool, ruling.args) : NO_CHECK;
  if (verdict === "deny") return refuse(TO_MODEL.blocked(reason ?? ""));
  if (problem !== undefined && isNext) return refuse(TO_MODEL.threw(problem));
  if (approval?.outcome) return ruling;

  // `allow` speaks for the tools' own flags. A hook or a rule that asks for approval is always heard.
  const mode = verdict ?? run.permissions.approval;
  const isAskedFor = verdict === "ask" || requirement !== undefined || approval?.description !== undefined;
  if (!isAskedFor && (mode === "allow" || !(approval || (tool.needsApproval && (await needsApproval(run, ruling)))))) {
    if (approval) endWait(run, approval, { decision: { approved: true } });
    return ruling;
  }
  if (verdict !== "ask" && run.permissions.approval === "deny") return refuse(TO_MODEL.denied);
  if (approval) return WAIT;
  if (run.signal.aborted) return refuse(TO_MODEL.denied);
  if (verdict === "ask") requirement ??= { description: reason ?? "The tool asks for approval." };
  requestApproval(run, open, tool, ruling.params, requirement);
  return WAIT;
}

async function validate(
  run: Run,
  open: OpenCall,
  tool: Tool,
  params: unknown,
): Promise<VettedCall | Refusal | Undecided> {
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
  given: unknown,
): Promise<Refusal | { params: unknown; requirement?: ApprovalRequirement }> {
  let params: unknown = structuredClone(given);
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
async function needsApproval(run: Run, { open, tool, args }: VettedCall): Promise<boolean> {
  if (typeof tool.needsApproval !== "function") return true;
  try {
    const checking = Promise.resolve(tool.needsApproval(args, toolContext(run, open, run)));
    const answer = await race(checking, run.clock, HOOKS.before_tool_call.timeoutMs, run.signal);
    return typeof answer !== "object" || Boolean(answer.value);
  } catch {
    return true;
  }
}
