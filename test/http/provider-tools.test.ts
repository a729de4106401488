import { expect, test } from "vitest";
import { mount } from "./mounted.ts";

const tenants = (tenant: string) => (tenant === "acme" ? { keys: { scripted: ["the-key-of-acme"] } } : {});

test("a provider's own tools need an admin, or the tenant's own key for that provider", async () => {
  const { as, result, provider } = await mount(() => "Ok.", { tenants, api: "openai-responses" });
  const send = (user: string, name: string) =>
    as(user)("/v1/runs", { prompt: "Search.", providerTools: { [name]: [{ type: "web_search" }] } });
  await result((await send("bob", "scripted")).body.runId);
  expect(provider.requests).toMatchObject([{ key: "the-key-of-acme", body: { tools: [{ type: "web_search" }] } }]);
  const others = [send("bob", "openai"), send("eve", "scripted"), send("ann", "scripted"), send("root", "openai")];
  expect((await Promise.all(others)).map(({ status }) => status)).toEqual([403, 403, 403, 202]);
});

test("only an admin may name a file that was uploaded to Gemini, in any format", async () => {
  const { as } = await mount(() => "Ok.", { api: "gemini" });
  const url = "https://generativelanguage.googleapis.com/v1beta/files/abc";
  const chat = (part: object) => ({ model: "keelson", messages: [{ role: "user", content: [part] }] });
  const requests = {
    "/v1/runs": { prompt: "Read it.", files: [url] },
    "/v1/chat/completions": chat({ type: "image_url", image_url: { url } }),
    "/v1/messages": chat({ type: "document", source: { type: "url", url } }),
    "/v1/responses": { model: "keelson", input: [{ role: "user", content: [{ type: "input_file", file_url: url }] }] },
    "/v1/ui/chat": { messages: [{ role: "user", parts: [{ type: "file", url, mediaType: "application/pdf" }] }] },
  };
  for (const [path, body] of Object.entries(requests)) expect((await as("bob")(path, body)).status, path).toBe(403);
  expect((await as("root")("/v1/runs", { ...requests["/v1/runs"], delayMs: 600_000 })).status).toBe(202);
});
