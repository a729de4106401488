import fc from "fast-check";
import { expect, test } from "vitest";
import { frozenPolicy as policy } from "./frozen.ts";

const schedule = policy.resolveParallelToolCallScheduling;
const callsTo = (names) =>
  names.map((name, at) => (at % 2 ? { id: `${at}`, name } : { id: `${at}`, function: { name } }));
const toolCapabilities = [
  { name: "read" },
  { name: "exec", requiresApproval: true },
  { name: "pay", approvalMode: "user-confirm" },
  { name: "edit", serialOnly: true },
  { name: "move", parallelSafe: false },
];

test("a preference is read from any value", () => {
  expect([undefined, false, null, "yes", 1].map((raw) => policy.normalizeParallelToolCallsPreference(raw))).toEqual([
    undefined,
    { kind: "enabled", enabled: false },
    { kind: "suppressed" },
    { kind: "invalid", summary: "yes" },
    { kind: "invalid", summary: "number" },
  ]);
});

test("for any calls: each is scheduled once and in order, alone if it must be, together if it can be", () => {
  const names = fc.array(fc.constantFrom("read", "unknown", "constructor", "exec", "pay", "edit", "move"));
  const preference = fc.constantFrom(undefined, true, false, null, "yes");
  const property = fc.property(
    names,
    preference,
    fc.constantFrom(undefined, true, false),
    (names, requestedPreference, providerSupportsParallel) => {
      const toolCalls = callsTo(names);
      const { enabled, mode, batches } = schedule({
        toolCalls,
        toolCapabilities,
        requestedPreference,
        providerSupportsParallel,
      });
      expect(enabled).toBe(providerSupportsParallel !== false && ![false, null].includes(requestedPreference));
      expect(batches.flatMap((batch) => batch.calls)).toEqual(toolCalls);
      expect(mode === "parallel").toBe(batches.length < toolCalls.length);
      for (const [at, batch] of batches.entries()) {
        const alone = !enabled || batch.calls.some((call) => ["exec", "pay", "edit", "move"].includes(names[call.id]));
        if (alone) expect([batch.mode, batch.calls.length]).toEqual(["serial", 1]);
        else expect([batch.mode, batches[at + 1]?.mode ?? "serial"]).toEqual(["parallel", "serial"]);
      }
    },
  );
  fc.assert(property, { seed: 4, numRuns: 500 });
});

test("a preference that is invalid, or that the provider cannot meet, gives a warning", () => {
  const warnings = (input) => schedule({ toolCalls: [], ...input }).warnings;
  expect(warnings({ requestedPreference: "yes" })).toEqual([expect.stringContaining("yes")]);
  expect(warnings({ requestedPreference: true, providerSupportsParallel: false })).toEqual([
    expect.stringContaining("provider"),
  ]);
  expect(warnings({ requestedPreference: false, providerSupportsParallel: false })).toEqual([]);
});

test("a plan says which steps need approval, and eligibility has the last word", () => {
  const { batches } = schedule({ toolCalls: callsTo(["read", "find", "exec", "pay"]), toolCapabilities });
  const eligibility = [
    { toolName: "find", status: "enabled-eligible", approvalRequired: true },
    { toolName: "exec", status: "enabled-eligible", approvalRequired: false },
    { toolName: "pay", status: "enabled-eligible" },
  ];
  const steps = policy.summarizeApprovalAwareToolPlan({ batches, toolCapabilities, eligibility });
  const summary = "Step 1 of 3: run read, find in parallel.";
  expect(steps.map((step) => step.approvalRequired)).toEqual([true, false, true]);
  expect(steps[0]).toMatchObject({
    mode: "parallel",
    callIds: ["0", "1"],
    toolNames: ["read", "find"],
    approvalToolNames: ["find"],
  });
  expect(policy.buildApprovalAwareReason({ toolName: "find", step: steps[0] })).toBe(
    `${summary} Needs approval: find.`,
  );
  expect(policy.buildApprovalAwareReason({ toolName: "exec", step: steps[1] })).toBe(steps[1].summary);
  expect(policy.buildApprovalAwareReason({ toolName: "find" })).toContain("find");
  expect(policy.buildApprovalStepContext(steps[0])).toEqual({ stepIndex: 1, stepTotal: 3, stepSummary: summary });
  expect(policy.buildApprovalStepContext()).toEqual({});
});
