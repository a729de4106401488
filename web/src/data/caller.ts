// Who is signed in. A page offers only what the gateway would let them do.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Permission } from "../../../src/core/callers.ts";
import type { RunOwner } from "../../../src/core/run.ts";
import type { CallerView } from "../../../src/http/routes/view-types.ts";

export interface Caller extends CallerView {
  may(permission: Permission): boolean;
  /** Whether it may steer, abort or resume the run. */
  owns(run: RunOwner | undefined): boolean;
}

export function callerOf(view: CallerView): Caller {
  const may = (permission: Permission): boolean => view.can.includes(permission);
  return { ...view, may, owns: (run) => may("admin") || (may("run") && run?.caller === view.name) };
}

export const CallerContext = createContext(
  callerOf({ name: "", can: [], agents: [], needsAgent: false, models: [], maxBodyBytes: 0 }),
);

export const useCaller = (): Caller => useContext(CallerContext);
