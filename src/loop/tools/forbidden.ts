import { dataTokens } from "../../context/tokens.ts";
import { type Permissions, ruleOnTool, rulesFor } from "../../core/permissions.ts";
import type { Tool } from "../../tools/types.ts";
import type { Toolbox } from "./toolbox.ts";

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
