// How the bytes of a response get from a socket to a receiver.
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSocketServer } from "node:net";
import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { createHttpTransport } from "../../src/providers/transport.ts";

/** `ask` gives what each call to the receiver was handed. */
async function reach(server) {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const transport = createHttpTransport({});
  onTestFinished(() => {
    transport.close();
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  async function ask(path = "/", wantsMore = () => true) {
    const reads = [];
    const request = { url: url + path, headers: {}, body: [], signal: new AbortController().signal };
    await transport(request, { onResponse() {}, onData: (chunk) => reads.push(chunk) > 0 && wantsMore() });
    return reads;
  }
  return { ask, sockets };
}

const letters = (path, length) => path.slice(1).repeat(length);

test("chunks that arrive together are handed over together, and none waits for the next", async () => {
  let response;
  const { ask } = await reach(
    createServer((_, res) => {
      response = res;
      for (const piece of ["a", "b", "c"]) res.write(piece);
    }),
  );
  const later = ["d"];
  const reads = await ask("/", () => (later.length > 0 ? response.write(later.pop()) : response.end()));
  expect(reads.map(String)).toEqual(["abc", "d"]);
});

test("long responses that arrive side by side keep their own bytes", async () => {
  const { ask } = await reach(
    createServer(async (req, res) => {
      for (let piece = 0; piece < 20; piece++) await nextTurn(res.write(letters(req.url, 50_000)));
      res.end();
    }),
  );
  const paths = ["/a", "/b", "/c", "/d"];
  const bodies = await Promise.all(paths.map(async (path) => Buffer.concat(await ask(path)).toString()));
  expect(bodies.map((body, at) => body === letters(paths[at], 1_000_000))).toEqual([true, true, true, true]);
});

test("a body that ends with its connection is whole", async () => {
  const { ask } = await reach(
    createSocketServer((socket) => socket.once("data", () => socket.end("HTTP/1.0 200 OK\r\n\r\nAll of it."))),
  );
  expect(Buffer.concat(await ask()).toString()).toBe("All of it.");
});

test("the socket of a receiver that has had enough serves the next request", async () => {
  const { ask, sockets } = await reach(
    createServer((_, res) => res.write("first", () => setTimeout(() => res.end("rest"), 20))),
  );
  expect((await ask("/", () => false)).map(String)).toEqual(["first"]);
  await delay(200);
  expect(Buffer.concat(await ask()).toString()).toBe("firstrest");
  expect(sockets).toHaveLength(1);
});

test("an answer that nobody asked for is not taken for the next request's", async () => {
  const { ask, sockets } = await reach(createServer((req, res) => res.end(req.url)));
  await ask("/first").then(nextTurn);
  sockets[0].write("HTTP/1.1 408 Request Timeout\r\ncontent-length: 5\r\n\r\nstale");
  await delay(50);
  expect(String(await ask("/second"))).toBe("/second");
});

test("a socket outlasts the server's idle limit while in use, and is closed before it when idle", async () => {
  const server = createServer({ keepAliveTimeout: 60_000 }, (req, res) => {
    res.writeHead(200, { connection: "keep-alive", "keep-alive": "timeout=2" });
    setTimeout(() => res.end("done"), req.url === "/slow" ? 1_200 : 0);
  });
  const { ask, sockets } = await reach(server);
  await ask().then(nextTurn);
  expect(String(await ask("/slow"))).toBe("done");
  expect(sockets).toHaveLength(1);
  await once(sockets[0], "close");
});

test("a whole body stands, though stray bytes follow it", async () => {
  const answer = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n";
  const { ask, sockets } = await reach(createSocketServer((socket) => socket.once("data", () => socket.write(answer))));
  const rest = ["1\r\nb\r\n0\r\n\r\nstray"];
  const reads = await ask("/", () => {
    const next = rest.pop();
    return next !== undefined && sockets[0].write(next);
  });
  expect(reads.map(String)).toEqual(["a", "b"]);
});

test("a tracer that listens to the response hears its body too", async () => {
  const { ask } = await reach(createServer((_, res) => res.end("Heard twice.")));
  const traced = [];
  const trace = ({ response }) => response.on("data", (chunk) => traced.push(chunk));
  subscribe("http.client.response.finish", trace);
  onTestFinished(() => void unsubscribe("http.client.response.finish", trace));
  expect([await ask(), traced].map(String)).toEqual(["Heard twice.", "Heard twice."]);
});
