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
