import { trimmed } from "../../values.ts";

export interface ToolCapability {
  name: string;
  requiresApproval?: boolean;
  serialOnly?: boolean;
  parallelSafe?: boolean;
  /** "user-confirm" means the same as `requiresApproval`. */
  approvalMode?: string;
}

export function capabilitiesByName(capabilities: readonly ToolCapability[] = []): Map<string, ToolCapability> {
  return new Map(capabilities.map((capability) => [trimmed(capability.name), capability]));
}

export function needsApproval(tool: ToolCapability | undefined): boolean {
  return Boolean(tool?.requiresApproval) || tool?.approvalMode === "user-confirm";
}

export function mustRunAlone(tool: ToolCapability | undefined): boolean {
  return needsApproval(tool) || Boolean(tool?.serialOnly) || tool?.parallelSafe === false;
}
