// The hooks that come before a run's first model call. What they change is stored, so they do not run again on a resume.
import type { Settings } from "../../config/types.ts";
import { attachmentsOf, type Content, type Message, textContent, textOf } from "../../core/messages.ts";
import type { StoredRequest } from "../../core/run.ts";
import type { HookDispatch } from "../../hooks/dispatch.ts";
import type { HookPayload } from "../../hooks/types.ts";

export interface Asked {
  request: StoredRequest;
  prompt: Content;
  notes?: string;
  /** A hook's own answer. */
  reply?: string;
  /** What to tell the user when a hook blocks the run. */
  blocked?: string;
}

export const joinTexts = (...texts: unknown[]): string =>
  texts.filter((text) => text && typeof text === "string").join("\n\n");

export async function openingHooks(
  hooks: HookDispatch,
  settings: Settings,
  opening: Asked,
  messages: readonly Message[],
): Promise<Asked> {
  const request = { ...opening.request };
  const asked = textOf(opening.prompt);
  const attachments = opening.prompt.filter((part) => part.type === "image");

  for await (const { handled, reply } of hooks.ask("before_agent_reply", () => ({ cleanedBody: asked }))) {
    if (handled) return { ...opening, reply: joinTexts(reply) };
  }

  for await (const { providerOverride, modelOverride } of hooks.ask("before_model_resolve", () => ({
    prompt: asked,
    attachments,
  }))) {
    if (!providerOverride && !modelOverride) continue;
    request.model = overriddenModel(request.model ?? settings.model ?? "", providerOverride, modelOverride, settings);
    break;
  }

  const additions = [];
  for await (const addition of hooks.ask("before_prompt_build", () => ({ prompt: asked, messages }))) {
    additions.push(addition);
  }
  if (additions.length > 0 || opening.notes) {
    request.system = joinTexts(
      ...additions.map((addition) => addition.prependSystemContext),
      additions.find((addition) => addition.systemPrompt !== undefined)?.systemPrompt ??
        request.system ??
        settings.system,
      ...additions.map((addition) => addition.appendSystemContext),
      opening.notes,
    );
  }
  const text = joinTexts(
    ...additions.map((addition) => addition.prependContext),
    asked,
    ...additions.map((addition) => addition.appendContext),
  );
  const prompt = text === asked ? opening.prompt : [...textContent(text), ...attachmentsOf(opening.prompt)];

  const blocked = await guardMessage(hooks, {
    prompt: text,
    messages,
    systemPrompt: request.system ?? settings.system,
  });
  return { request, prompt, blocked };
}

/** What to tell the user if `before_agent_run` blocks this message. The hook's `reason` is never stored or shown. */
export async function guardMessage(
  hooks: HookDispatch,
  payload: HookPayload<"before_agent_run">,
): Promise<string | undefined> {
  for await (const verdict of hooks.ask("before_agent_run", () => payload)) {
    if (verdict.failed) {
      return "The before_agent_run hook failed, so the message was blocked. Mend the hook and send it again.";
    }
    if (verdict.outcome === "block") {
      return joinTexts(verdict.message) || "A before_agent_run hook blocked this message.";
    }
  }
  return undefined;
}

/** A `modelOverride` by itself is `provider/model`, or a model of the current provider. */
function overriddenModel(
  current: string,
  provider: string | undefined,
  model: string | undefined,
  { providers }: Settings,
): string {
  const [currentProvider, ...currentModel] = current.split("/");
  if (provider) return `${provider}/${model ?? currentModel.join("/")}`;
  const [first = "", ...rest] = String(model).split("/");
  return rest.length > 0 && Object.hasOwn(providers, first) ? String(model) : `${currentProvider}/${model}`;
}
