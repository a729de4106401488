import { once } from "node:events";
import { connect, createServer } from "node:net";
import { afterAll, beforeAll, describe, onTestFinished } from "vitest";
import { findPostgres, startPostgres } from "../../scripts/postgres.mjs";

/** A suite with a server of its own. Without PostgreSQL it is skipped aloud, or fails if KEELSON_REQUIRE_POSTGRES=1. */
export function describeWithPostgres(name: string, suite: (server) => void): void {
  const skip = !findPostgres() && process.env.KEELSON_REQUIRE_POSTGRES !== "1";
  if (skip) process.stderr.write(`SKIPPED "${name}": it needs PostgreSQL. Run: node scripts/postgres.mjs install\n`);
  describe.skipIf(skip)(name, () => {
    const server = {};
    beforeAll(async () => void Object.assign(server, await startPostgres({ fsync: "off" })));
    afterAll(() => server.remove?.());
    suite(server);
  });
}

/** A network between one client and the server, which a test can break. */
export async function networkTo(url: string) {
  const target = new URL(url);
  const port = Number(target.port);
  const sockets = new Set();
  const network = { url: "", isCut: false, loseAnswerTo: undefined };
  const proxy = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    let doomed = false;
    near.on("data", (bytes) => {
      if (network.isCut) return;
      if (network.loseAnswerTo && bytes.includes(network.loseAnswerTo)) {
        [doomed, network.loseAnswerTo] = [true, undefined];
      }
      far.write(bytes);
    });
    // The server says "ready for query" only once it has committed.
    far.on("data", (bytes) =>
      doomed ? bytes.includes("Z\0\0\0\x05") && near.destroy() : network.isCut || near.write(bytes),
    );
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(socket.setNoDelay());
      socket.on("error", () => {}).on("close", () => network.isCut || other.destroy());
    }
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  target.port = String(proxy.address().port);
  const dropAll = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    proxy.close();
    dropAll();
  });
  return Object.assign(network, {
    url: target.href,
    /** As when the client's process is killed. */
    die() {
      proxy.close();
      dropAll();
    },
    mend() {
      network.isCut = false;
      dropAll();
    },
  });
}
