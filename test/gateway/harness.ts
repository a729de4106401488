import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { onTestFinished, vi } from "vitest";
import type { Config } from "../../src/config/types.ts";
import { type GatewayOptions, startGateway } from "../../src/gateway/index.ts";
import { jsonLog } from "../../src/http/log.ts";
import { createRunner } from "../../src/runner/create.ts";
import { type Script, type ScriptOptions, scriptedProvider } from "../../src/testing/index.ts";
import { defineTool } from "../../src/tools/define.ts";

export const TOKEN = "the-token-of-this-test";
export const PIXEL =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export function folder() {
  const dir = mkdtempSync(join(tmpdir(), "keelson-gateway-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}

export const until = (condition: () => unknown) => vi.waitUntil(condition, { timeout: 40_000, interval: 10 });

/** Something that a script or a tool waits for until the test opens it. */
export function latch() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

export function clientOf(url: string, token = TOKEN) {
  const send = (path: string, body?: unknown, headers: Record<string, string> = {}, signal?: AbortSignal) =>
    fetch(url + path, {
      method: body === undefined ? "GET" : "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json", ...headers },
      body: body === undefined || typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
      signal,
    } as RequestInit);
  const call = async (...request: Parameters<typeof send>) => {
    const response = await send(...request);
    return { status: response.status, headers: response.headers, body: await response.json() };
  };
  async function* events(runId: string, after?: number) {
    const response = await send(`/v1/runs/${runId}/events`, undefined, after ? { "last-event-id": `${after}` } : {});
    const frames = response.body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
    for await (const { id, data } of frames ?? []) yield { id: Number(id), ...JSON.parse(data) };
  }
  async function allEvents(runId: string, after?: number) {
    const all = [];
    for await (const event of events(runId, after)) all.push(event);
    return all;
  }
  const submit = async (prompt: string, more: object = {}): Promise<string> => {
    const { status, body } = await call("/v1/runs", { sessionId: "s", prompt, ...more });
    if (status !== 202) throw new Error(`${status} ${body.error.message}`);
    return body.runId;
  };
  const result = async (runId: string) => (await call(`/v1/runs/${runId}?waitMs=40000`)).body;
  return { url, send, call, events, allEvents, submit, result };
}

type Setup = Partial<ScriptOptions> & Pick<GatewayOptions, "consoleDir"> & { config?: Config; stateDir?: string };

/** A gateway in this process, on real sockets and files. Its tool `note` just acts, and `launch` needs approval. */
export async function serve(script: Script, { config, stateDir = folder(), consoleDir, ...options }: Setup = {}) {
  const provider = await scriptedProvider({ script, ...options });
  const effects: string[] = [];
  const tool = (name: string, needsApproval: boolean) =>
    defineTool({
      name,
      description: name,
      parameters: { type: "object", properties: { what: { type: "string" } } },
      needsApproval,
      execute: ({ what }: { what?: string }) => `${name} number ${effects.push(`${name} ${what}`)} is done`,
    });
  const runner = await createRunner({
    log: (...line) => log(...line),
    config: { ...provider.config, retries: { backoffMs: 1 }, ...config },
    tools: [tool("note", false), tool("launch", true)],
    stateDir,
    env: {},
  });
  const logged: string[] = [];
  const log = jsonLog(runner.settings.secrets, (line) => logged.push(line));
  const gateway = await startGateway({ runner, port: 0, token: TOKEN, log, consoleDir });
  const stop = async () => {
    await gateway.close(0);
    await provider.close();
  };
  onTestFinished(stop);
  return { ...clientOf(gateway.url), gateway, runner, provider, effects, logged, stop };
}

export const calls = (name: string, ...whats: string[]) => ({
  calls: whats.map((what) => ({ name, id: `call_${what}`, args: { what } })),
});

export const textOf = (events: { type: string; text?: string }[]) =>
  events.flatMap((event) => (event.type === "text.delta" ? event.text : [])).join("");
