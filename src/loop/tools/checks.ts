// What the rules, and a tool's own check, say about a call before anyone is asked.

import { race } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { ruleOnTool, VERDICTS } from "../../core/permissions.ts";
import type { CallCheck, Tool } from "../../tools/types.ts";
import type { Run } from "../run.ts";
import type { OpenCall } from "../state/state.ts";
import { toolContext } from "./context.ts";

const CHECK_MS = 60_000;

/** The stronger verdict stands. A check that throws or hangs stops the call. */
export async function checkCall(run: Run, open: OpenCall, tool: Tool, args: unknown): Promise<CallCheck> {
  const ruling = ruleOnTool(run.permissions.rules, tool.name);
  if (!tool.check || ruling?.verdict === "deny") return ruling ?? {};
  try {
    const checking = Promise.resolve(tool.check(args, toolContext(run, open, run)));
    const answer = await race(checking, run.clock, CHECK_MS, run.signal);
    if (typeof answer !== "object") return { ...ruling, problem: "The call could not be checked in time." };
    const own = answer.value ?? {};
    const verdict = VERDICTS.find((strongest) => strongest === own.verdict || strongest === ruling?.verdict);
    return verdict === own.verdict ? own : { ...own, ...ruling };
  } catch (error) {
    return { ...ruling, problem: messageOf(error) };
  }
}
