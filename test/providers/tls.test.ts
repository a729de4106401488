import { createServer as createProxy } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import tls from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { callModel } from "../../src/providers/call.ts";
import { createHttpTransport } from "../../src/providers/transport.ts";
import { selfSigned } from "./certificate.ts";
import { listen, modelOf, requestOf, streamOf, watcher } from "./support.ts";

const KEY = "key-that-only-the-provider-may-see";
const identity = selfSigned("models.invalid");

/** Stands in for NODE_EXTRA_CA_CERTS, which is read only when a process starts. */
function trustCertificate() {
  const create = tls.createSecureContext;
  const spy = vi.spyOn(tls, "createSecureContext");
  spy.mockImplementation((options) => create({ ...options, ca: identity.cert }));
  onTestFinished(() => spy.mockRestore());
}

async function secureProvider() {
  const requests = [];
  const server = createServer(identity, (request, response) => {
    requests.push({ headers: request.headers, socket: request.socket });
    request.resume().on("end", () => response.end(streamOf("openai-chat")));
  });
  return { requests, host: await listen(server) };
}

/** Joins every tunnel to the provider on loopback, whatever host it was asked for. */
async function proxyTo(provider, proxy = createProxy()) {
  const seen = { tunnels: [], bytes: "" };
  proxy.on("connect", (request, client) => {
    seen.tunnels.push(request.url);
    seen.bytes += request.rawHeaders.join();
    const upstream = connect(Number(provider.host.split(":")[1]), "127.0.0.1");
    client.write("HTTP/1.1 200 Connection established\r\n\r\n");
    client.on("data", (chunk) => (seen.bytes += chunk));
    client.pipe(upstream).pipe(client);
    for (const socket of [client, upstream]) {
      socket.on("error", () => {});
      onTestFinished(() => void socket.destroy());
    }
  });
  return { seen, host: await listen(proxy) };
}

function clientOf(host, env = {}) {
  const transport = createHttpTransport(env);
  onTestFinished(() => transport.close());
  const model = modelOf("openai-chat", { baseUrl: `https://${host}/v1` });
  return () => callModel(requestOf(model, { key: KEY }), watcher(), transport).finally(nextTurn);
}

test("one TLS connection serves step after step", async () => {
  trustCertificate();
  const { host, requests } = await secureProvider();
  const ask = clientOf(host);
  for (let step = 0; step < 3; step++) expect(await ask()).toHaveProperty("reply");
  expect(new Set(requests.map(({ socket }) => socket)).size).toBe(1);
});

test("a server with an unknown certificate is sent nothing", async () => {
  const { host, requests } = await secureProvider();
  expect((await clientOf(host)()).error.body).toMatch(/self.signed/i);
  expect(requests).toEqual([]);
});

test.each(["http", "https"])("one tunnel through an %s proxy serves every step and hides the key", async (scheme) => {
  trustCertificate();
  const provider = await secureProvider();
  const proxy = await proxyTo(provider, scheme === "https" ? createServer(identity) : createProxy());
  const ask = clientOf("models.invalid", { HTTPS_PROXY: `${scheme}://me:secret@${proxy.host}` });
  for (let step = 0; step < 3; step++) expect(await ask()).toHaveProperty("reply");

  expect(proxy.seen.tunnels).toEqual(["models.invalid:443"]);
  expect(proxy.seen.bytes).toContain(btoa("me:secret"));
  expect(proxy.seen.bytes).not.toContain(KEY);
  const [{ headers, socket }] = provider.requests;
  expect(socket.servername).toBe("models.invalid");
  expect(headers).toMatchObject({ host: "models.invalid", authorization: `Bearer ${KEY}` });
  expect(headers).not.toHaveProperty("proxy-authorization");
});

test("a tunnel that ends at another host's certificate is sent nothing", async () => {
  trustCertificate();
  const provider = await secureProvider();
  const proxy = await proxyTo(provider);
  const { error } = await clientOf("other.invalid", { HTTPS_PROXY: proxy.host })();
  expect(error.body).toContain("ERR_TLS_CERT_ALTNAME_INVALID");
  expect(provider.requests).toEqual([]);
});
