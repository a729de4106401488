import { withoutTimesAndIds } from "@keelson/policy";
import { fingerprint } from "../../core/hash.ts";
import { canonicalJson } from "../../core/json.ts";
import { attachmentsOf, type Content, type ToolResultMessage, textContent, textOf } from "../../core/messages.ts";
import type { ToolOutput } from "../../tools/types.ts";
import type { Run } from "../run.ts";
import { noteOfApproval } from "../state/call-reports.ts";
import type { OpenCall } from "../state/state.ts";

export function failed(text: string): ToolOutput {
  return { content: textContent(text), isError: true };
}

/** Gives a call its result, whether it ran or not. */
export function endCall(
  run: Run,
  open: OpenCall,
  { content: given, isError = false, savedAs }: ToolOutput,
  durationMs = 0,
): void {
  const { call } = open;
  const note = open.waits && noteOfApproval(open);
  const content = note ? [...textContent(note), ...given] : given;
  const message: ToolResultMessage = { role: "toolResult", toolCallId: call.id, toolName: call.name, content };
  if (isError) message.isError = true;
  const text = textOf(content);
  const attached = attachmentsOf(content).reduce((all, part) => all + identityOf(part), "");
  // Where the output was saved differs from call to call, and must not hide a loop.
  const unsaved = savedAs ? text.replaceAll(savedAs, "") : text;
  const comparable = isError ? withoutTimesAndIds(unsaved) : unsaved;
  const signature = fingerprint(`${call.name} ${canonicalJson(call.arguments)} ${comparable}${attached}`, 12);
  const unseen = open.started ? undefined : { args: call.arguments };
  run.session.record({ type: "tool.end", message, signature });
  run.emit({ type: "tool.end", callId: call.id, tool: call.name, isError, text, durationMs, ...unseen });
}

function identityOf(part: Content[number]): string {
  if (part.type === "text") return part.file?.sha256 ?? part.file?.url ?? "";
  return "url" in part ? part.url : part.data;
}
