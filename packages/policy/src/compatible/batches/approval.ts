import { toolNameOf, trimmed } from "../../values.ts";
import type { ToolEligibility } from "../tool-choice/eligibility.ts";
import { capabilitiesByName, needsApproval, type ToolCapability } from "./capabilities.ts";

export interface ToolPlanStep {
  /** From 1. */
  stepIndex: number;
  stepCount: number;
  mode: "serial" | "parallel";
  callIds: string[];
  toolNames: string[];
  approvalRequired: boolean;
  approvalToolNames: string[];
  summary: string;
}

/** Describes each batch for the person who approves it. An eligibility entry overrides the tool's capability. */
export function summarizeApprovalAwareToolPlan<Call extends { id: string }>(input: {
  batches: readonly { mode: "serial" | "parallel"; calls: readonly Call[] }[];
  toolCapabilities?: readonly ToolCapability[];
  eligibility?: readonly ToolEligibility[];
}): ToolPlanStep[] {
  const capabilities = capabilitiesByName(input.toolCapabilities);
  const overrides = new Map(input.eligibility?.map((entry) => [trimmed(entry.toolName), entry.approvalRequired]));
  const stepCount = input.batches.length;

  return input.batches.map(({ mode, calls }, at) => {
    const toolNames = calls.map(toolNameOf);
    const approvalToolNames = toolNames.filter((name) => overrides.get(name) ?? needsApproval(capabilities.get(name)));
    const manner = mode === "parallel" && calls.length > 1 ? " in parallel" : "";
    return {
      stepIndex: at + 1,
      stepCount,
      mode,
      callIds: calls.map((call) => call.id),
      toolNames,
      approvalRequired: approvalToolNames.length > 0,
      approvalToolNames,
      summary: `Step ${at + 1} of ${stepCount}: run ${toolNames.join(", ")}${manner}.`,
    };
  });
}

export function buildApprovalAwareReason({ toolName, step }: { toolName: string; step?: ToolPlanStep }): string {
  if (!step) return `The model asked to run ${toolName}.`;
  return step.approvalRequired ? `${step.summary} Needs approval: ${step.approvalToolNames.join(", ")}.` : step.summary;
}

export function buildApprovalStepContext(step?: ToolPlanStep): {
  stepIndex?: number;
  stepTotal?: number;
  stepSummary?: string;
} {
  return step ? { stepIndex: step.stepIndex, stepTotal: step.stepCount, stepSummary: step.summary } : {};
}
