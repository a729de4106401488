// What the rules, and a tool's own check, say about a call before anyone is asked.

import { dataTokens } from "../../context/tokens.ts";
import { race } from "../../core/clock.ts";
import { messageOf } from "../../core/errors.ts";
import { type Permissions, ruleOnTool, rulesFor, VERDICTS } from "../../core/permissions.ts";
import type { CallCheck, Tool } from "../../tools/types.ts";
import type { Run } from "../run.ts";
import type { OpenCall } from "../state/state.ts";
import { toolContext } from "./context.ts";
import type { Toolbox } from "./toolbox.ts";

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

/** The model is not told of a tool that could never be allowed. A call to one is still refused for its true reason. */
export function withoutForbidden(toolbox: Toolbox, permissions: Permissions, chosen?: string): Toolbox {
  const { rules, approval } = permissions;
  if (!rules && approval !== "deny") return toolbox;
  function isForbidden({ name, needsApproval, check }: Tool): boolean {
    if (ruleOnTool(rules, name)?.verdict === "deny") return true;
    if (rulesFor(rules, "deny", name).some(({ pattern }) => check && /^\*\*?$/.test(pattern ?? ""))) return true;
    const mayPass = rulesFor(rules, "allow", name).length + rulesFor(rules, "ask", name).length > 0;
    return approval === "deny" && needsApproval === true && !mayPass;
  }
  const specs = toolbox.specs.filter(({ name }) => {
    const tool = toolbox.tools.get(name);
    return !tool || name === chosen || !isForbidden(tool);
  });
  const renew: Toolbox["renew"] = () => toolbox.renew?.()?.then((next) => withoutForbidden(next, permissions, chosen));
  return { ...toolbox, specs, renew, tokens: specs.length > 0 ? dataTokens(JSON.stringify(specs)) : 0 };
}
