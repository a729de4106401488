import { expect, test } from "vitest";
import { mount } from "./mounted.ts";

test("only an admin may give a run a provider's own tools", async () => {
  const { as } = await mount(() => "Ok.");
  const body = { prompt: "Search.", providerTools: { openai: [{ type: "file_search" }] } };
  expect([(await as("bob")("/v1/runs", body)).status, (await as("root")("/v1/runs", body)).status]).toEqual([403, 202]);
});
