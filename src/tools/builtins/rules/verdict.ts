import type { CallCheck } from "../../types.ts";
import type { Workspace } from "../workspace.ts";

/** `tools.approval: "deny"` holds inside a sandbox too. */
export function unaskedIfIsolated({ environment, permissions }: Workspace): CallCheck | undefined {
  return environment.isolated && permissions.approval !== "deny" ? { verdict: "allow" } : undefined;
}
