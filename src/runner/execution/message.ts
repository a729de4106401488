import { textOf } from "../../core/messages.ts";
import type { Run } from "../../loop/run.ts";
import type { Interjection } from "../../store/inbox.ts";
import { redacted } from "../inputs/history.ts";
import { guardMessage } from "./opening-hooks.ts";

/** False if a hook blocks it. A message whose id the run already has is not added again. */
export async function recordMessage(
  { session, hooks, settings, emit }: Pick<Run, "session" | "hooks" | "settings" | "emit">,
  { content, id, whileWaiting }: Omit<Interjection, "id"> & { id?: string },
  systemPrompt: string | undefined,
): Promise<boolean> {
  const { state } = session;
  if (id && state.run.steerIds.includes(id)) return true;
  const blocked =
    hooks.has("before_agent_run") &&
    (await guardMessage(hooks, { prompt: textOf(content), messages: [...state.messages], systemPrompt }));
  if (blocked) {
    emit({ type: "notice", message: `A steering message was not added. ${blocked}` });
    return false;
  }
  const message = redacted(settings.secrets, {
    role: "user",
    content,
    runId: state.run.id,
    ...(whileWaiting && { whileWaiting }),
  });
  session.record({ type: "steer", message, id, whileWaiting });
  return true;
}
