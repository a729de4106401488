import type { ComponentChildren, JSX } from "preact";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import { sentence } from "../format.ts";

export type Tone = "good" | "busy" | "warn" | "bad" | "plain";
export type Standing = Pick<SessionView, "status" | "reason">;

const TONES: Record<Standing["status"], Tone> = {
  completed: "good",
  running: "busy",
  queued: "busy",
  paused: "warn",
  blocked: "bad",
  crashed: "bad",
  aborted: "plain",
  idle: "plain",
};

export function statusWords({ status, reason }: Standing): string {
  if (status !== "paused") return sentence(status);
  return reason === "approval" ? "Needs approval" : "Waiting";
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): JSX.Element {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Status({ of }: { of: Standing }): JSX.Element {
  return <Badge tone={TONES[of.status]}>{statusWords(of)}</Badge>;
}
