import { context, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { beforeEach, expect, test } from "vitest";
import { defineTool } from "../../src/index.ts";
import { call, faults, stage } from "../loop/stage.ts";

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
const tracer = trace.getTracer("app");
beforeEach(() => exporter.reset());

const lookup = defineTool({
  name: "lookup",
  parameters: { type: "object" },
  execute: () => tracer.startSpan("query").end() ?? "private result",
});
const script = [call("lookup", { q: "private argument" }), faults.overflow(), "A summary.", "private answer"];
const exported = () =>
  JSON.stringify(exporter.getFinishedSpans().map(({ attributes, events }) => [attributes, events]));

test("runs, attempts, tools and compactions are spans under the caller's, with no content", async () => {
  const { run } = await stage({ script, tools: [lookup] });
  await tracer.startActiveSpan("request", (span) => run({ prompt: "private prompt" }).finally(() => span.end()));

  const spans = exporter.getFinishedSpans();
  const parentOf = (span) => spans.find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId)?.name;
  expect(spans.map((span) => `${parentOf(span)} > ${span.name}`)).toEqual([
    "invoke_agent > chat one",
    "execute_tool lookup > query",
    "invoke_agent > execute_tool lookup",
    "invoke_agent > chat one",
    "invoke_agent > compaction",
    "invoke_agent > chat one",
    "request > invoke_agent",
    "undefined > request",
  ]);
  expect(spans[0].attributes).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.request.model": "one",
    "gen_ai.conversation.id": "s",
  });
  expect(spans[0].attributes["gen_ai.usage.input_tokens"]).toBeGreaterThan(0);
  expect(spans[3].attributes["error.type"]).toBe("context_overflow");
  expect(exported()).not.toContain("private");
});

test("content is captured when asked for", async () => {
  await (await stage({ script, tools: [lookup], config: { telemetry: { captureContent: true } } })).run({
    prompt: "private prompt",
  });
  expect(
    exported()
      .match(/private \w+/g)
      .sort(),
  ).toEqual(["private answer", "private argument", "private prompt", "private result"]);
});

test("tracing can be switched off", async () => {
  await (await stage({ script: ["Done."], config: { telemetry: { enabled: false } } })).run();
  expect(exporter.getFinishedSpans()).toEqual([]);
});
