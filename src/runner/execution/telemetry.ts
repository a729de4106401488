// OpenTelemetry spans, made from a run's events and named by the GenAI conventions.

import { type Attributes, context, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import type { RunEvent } from "../../core/events.ts";
import { textOf } from "../../core/messages.ts";
import { promptTokens, type Usage } from "../../core/usage.ts";
import type { Run } from "../../loop/run.ts";
import type { LiveRun } from "./live-run.ts";

/** Where the conventions' name for a provider is not ours. */
const PROVIDER_NAMES: Record<string, string> = {
  google: "gcp.gemini",
  azure: "azure.ai.openai",
  mistral: "mistral_ai",
  xai: "x_ai",
};

export function traceRun(run: Run, liveRun: LiveRun): void {
  const tracer = trace.getTracer("keelson");
  const content = (attributes: () => Attributes): Attributes =>
    run.settings.telemetry.captureContent ? attributes() : {};
  const conversation = { "gen_ai.conversation.id": run.session.id };
  const modelOf = (ref: string): Attributes => {
    const { id, provider } = run.models.get(ref);
    return { "gen_ai.provider.name": PROVIDER_NAMES[provider.name] ?? provider.name, "gen_ai.request.model": id };
  };

  const prompt = run.session.state.messages.findLast((message) => message.role === "user" && message.runId === run.id);
  const root = tracer.startSpan("invoke_agent", {
    attributes: {
      "gen_ai.operation.name": "invoke_agent",
      "keelson.run.id": run.id,
      ...conversation,
      ...(run.chain[0] && modelOf(run.chain[0].ref)),
      ...content(() => ({ "gen_ai.input.messages": asMessages("user", textOf(prompt?.content ?? [])) })),
    },
  });
  const inside = trace.setSpan(context.active(), root);
  const open = new Map<string, Span>();

  function begin(key: string, name: string, attributes: Attributes, kind = SpanKind.INTERNAL): void {
    open.set(key, tracer.startSpan(name, { kind, attributes: { ...conversation, ...attributes } }, inside));
  }

  function end(key: string, attributes: Attributes, errorType?: string): void {
    const span = key === "run" ? root : open.get(key);
    open.delete(key);
    if (errorType) span?.setAttribute("error.type", errorType).setStatus({ code: SpanStatusCode.ERROR });
    span?.setAttributes(attributes).end();
  }

  run.withinCall = (callId, start) => context.with(trace.setSpan(inside, open.get(`tool ${callId}`) ?? root), start);
  liveRun.listen((event: RunEvent) => {
    switch (event.type) {
      case "attempt.start": {
        const model = modelOf(event.model);
        return begin(
          "attempt",
          `chat ${model["gen_ai.request.model"]}`,
          { "gen_ai.operation.name": "chat", ...model, "keelson.step": event.step },
          SpanKind.CLIENT,
        );
      }
      case "attempt.end":
        return end("attempt", { ...usageOf(event.usage), "gen_ai.response.finish_reasons": [event.finish] });
      case "attempt.discarded":
        return end("attempt", usageOf(event.usage), event.reason);
      case "tool.start":
        return begin(`tool ${event.callId}`, `execute_tool ${event.tool}`, {
          "gen_ai.operation.name": "execute_tool",
          "gen_ai.tool.name": event.tool,
          "gen_ai.tool.call.id": event.callId,
          ...content(() => ({ "gen_ai.tool.call.arguments": JSON.stringify(event.args) })),
        });
      case "tool.end":
        return end(
          `tool ${event.callId}`,
          content(() => ({ "gen_ai.tool.call.result": event.text })),
          event.isError ? "tool_error" : undefined,
        );
      case "compaction.start":
        return begin("compaction", "compaction", {
          "keelson.compaction.cause": event.cause,
          "keelson.compaction.tokens_before": event.tokens,
        });
      case "compaction.end":
        return end("compaction", {
          "keelson.compaction.method": event.method,
          "keelson.compaction.tokens_after": event.tokensAfter,
        });
      case "recovery":
        return void root.addEvent("recovery", {
          reason: event.reason,
          action: event.action,
          model: event.model,
          wait_ms: event.waitMs,
        });
      case "run.end": {
        const { status, reason, usage, text } = event.result;
        for (const key of open.keys()) end(key, {}, status === "paused" ? undefined : status);
        const output = content(() => ({ "gen_ai.output.messages": asMessages("assistant", text) }));
        return end(
          "run",
          { ...usageOf(usage), ...output, "keelson.run.status": status },
          status === "blocked" ? reason : undefined,
        );
      }
    }
  });
}

function usageOf(usage: Usage): Attributes {
  return {
    "gen_ai.usage.input_tokens": promptTokens(usage),
    "gen_ai.usage.output_tokens": usage.output,
    "gen_ai.usage.cache_read.input_tokens": usage.cacheRead,
    // Both spellings are in use.
    "gen_ai.usage.cache_creation.input_tokens": usage.cacheWrite,
    "gen_ai.usage.cache_write.input_tokens": usage.cacheWrite,
  };
}

function asMessages(role: string, text: string): string {
  return JSON.stringify([{ role, parts: [{ type: "text", content: text }] }]);
}
