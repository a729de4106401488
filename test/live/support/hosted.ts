// A hosted provider cannot be killed, so Keelson reaches it through a relay on loopback that can.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { pipeline } from "node:stream";
import { resolveModel } from "../../../src/providers/models.ts";
import type { ProviderConfig } from "../../../src/providers/types.ts";
import type { Backend } from "./backend.ts";

export function hostedBackend(ref: string, providers: Record<string, ProviderConfig>, port: number): Backend {
  const { provider, id } = resolveModel(ref, providers);
  const { name, preset, keys } = provider;
  const target = new URL(provider.baseUrl);
  const baseUrl = provider.baseUrl.replace(target.origin, `http://127.0.0.1:${port}`);

  const relay = http.createServer((request, response) => {
    const options = { method: request.method, path: request.url, headers: { ...request.headers, host: target.host } };
    const onward = (target.protocol === "https:" ? https : http).request(target.origin, options, (answer) => {
      response.writeHead(answer.statusCode ?? 502, answer.headers);
      pipeline(answer, response, () => {});
    });
    request.pipe(onward).on("error", () => response.destroy());
    response.on("close", () => onward.destroy());
  });

  return {
    name: ref,
    apis: preset === "openai" ? ["openai-chat", "openai-responses"] : [provider.api],
    overflows: false,
    midJob: "tool.end",
    config: (api, model = {}) => ({
      model: ref,
      providers: { [name]: { preset, api, baseUrl, keys, models: { [id]: model } } },
    }),

    async start() {
      if (!relay.listening) await once(relay.listen(port, "127.0.0.1"), "listening");
    },

    async kill() {
      const closed = new Promise((done) => relay.close(done));
      relay.closeAllConnections();
      await closed;
    },
  };
}
