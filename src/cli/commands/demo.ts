import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { resolveConfig } from "../../config/resolve.ts";
import { defineCommand, usageError } from "../command.ts";
import { JOB, LEDGER, ORDERS, PROVIDERS, startProviders, stockWorkspace } from "../demo/scenario.ts";
import { EXIT } from "../exit-codes.ts";
import { JSON_FLAG } from "../flags.ts";
import { print, write } from "../output.ts";
import { interruptibly } from "../signals.ts";
import { stateDirOf, withStore } from "../store.ts";
import { type Colour, isLive, paint } from "../terminal/colour.ts";
import { shellWord } from "../terminal/format.ts";

const INTRODUCTION = `Demo: the model is a script on this machine. There is no network, no key and no cost.
The runner, the tools, the files and the journal are real.

The job: ${JOB}
In its way: a dead key, a rate limit, a cut stream, an outage, a context overflow and kill -9.
`;

/** The flags of the demo's runs. */
interface Stage {
  config: string;
  "state-dir": string;
  cwd: string;
  session: string;
}

export default defineCommand({
  usage: ["[options]"],
  about:
    "Runs a job with real tools in a temporary folder, offline, against a scripted provider that fails in many ways.",
  flags: {
    serve: { help: "Then serve the console, with that run in it" },
    port: { value: "N", help: "The console's port (default: a free one)" },
    "state-dir": { value: "DIR", help: "Keep the session here (default: delete it with the folder)" },
    ...JSON_FLAG,
  },
  async run(flags) {
    const port = Number(flags.port ?? 0);
    if (!Number.isInteger(port) || port < 0 || port > 65_535) throw usageError("--port must be from 0 to 65535.");
    const root = mkdtempSync(join(tmpdir(), "keelson-demo-"));
    process.once("exit", () => rmSync(root, { recursive: true, force: true }));
    const stage: Stage = {
      config: join(root, "keelson.json"),
      "state-dir": flags["state-dir"] ? stateDirOf(flags) : join(root, "state"),
      cwd: join(root, "workspace"),
      session: `demo-${randomUUID().slice(0, 8)}`,
    };
    const providers = await startProviders();
    writeFileSync(stage.config, JSON.stringify(providers.config));
    mkdirSync(stage.cwd);
    stockWorkspace(stage.cwd);
    await forgetEarlierDemos(stage);

    const code = await interruptibly((signal) => perform(stage, flags.json ? ["--json"] : [], signal));
    if (code !== EXIT.completed) return code;
    if (flags.serve) await serveConsole(stage, port);
    else if (flags["state-dir"]) {
      narrate(`Every decision: keelson sessions show ${stage.session} --state-dir ${shellWord(stage["state-dir"])}`);
    } else narrate('"keelson demo --serve" shows the same run in the console.');
    await providers.close();
    return code;
  },
});

function narrate(text: string, colour: Colour = "plain"): void {
  write("stderr", `${paint(colour, text)}\n`);
}

function shippedOrders(stage: Stage): string[] {
  return readFileSync(join(stage.cwd, LEDGER), "utf8").split("\n").filter(Boolean);
}

/** Their cooldowns would steer this run round the faults. */
function forgetEarlierDemos(stage: Stage): Promise<void> {
  return withStore(stage, async ({ health }) => {
    for (const [id, { provider }] of [...(await health.read())]) {
      if (PROVIDERS.some((name) => name === provider)) await health.update(id, () => undefined);
    }
  });
}

/** Runs this same program. Resolves to its exit code, or to `null` if `shouldKill` had it killed. */
async function keelson(
  words: string[],
  stage: Stage,
  signal: AbortSignal,
  shouldKill = () => false,
): Promise<number | null> {
  const flags = Object.entries(stage).map(([flag, value]) => `--${flag}=${value}`);
  const env = {
    ...process.env,
    PATH: dirname(process.execPath) + delimiter + process.env.PATH,
    NO_PROXY: "*",
    no_proxy: "*",
  };
  const child = spawn(process.execPath, [...process.execArgv, process.argv[1] ?? "", ...words, ...flags], {
    env,
    stdio: ["ignore", "inherit", "inherit"],
  });
  const abort = (): void => void child.kill("SIGTERM");
  signal.addEventListener("abort", abort);
  const watch = setInterval(() => shouldKill() && child.kill("SIGKILL"), 100);
  const [code] = await once(child, "exit").finally(() => clearInterval(watch));
  signal.removeEventListener("abort", abort);
  return signal.aborted ? EXIT.aborted : code;
}

async function perform(stage: Stage, flags: string[], signal: AbortSignal): Promise<number> {
  narrate(INTRODUCTION, "bold");
  const first = await keelson(
    ["run", JOB, ...flags],
    stage,
    signal,
    () => shippedOrders(stage).length >= ORDERS.length,
  );
  if (first !== null) return first || EXIT.blocked;
  if (isLive("stderr")) write("stderr", "\r\x1b[K");
  narrate(`\nkill -9, in the middle of "node ship.mjs ${ORDERS.at(-1)}". Now: keelson resume\n`, "bold");
  const second = await keelson(["resume", ...flags], stage, signal);
  if (second !== EXIT.completed) return second ?? EXIT.blocked;

  const shipped = shippedOrders(stage).join(", ");
  const isRight = shipped === ORDERS.join(", ");
  const verdict = isRight ? "no side effect was lost or repeated." : `it should hold ${ORDERS.join(", ")}.`;
  narrate(`\n${LEDGER} holds ${shipped}: ${verdict}`, isRight ? "bold" : "red");
  return isRight ? EXIT.completed : EXIT.blocked;
}

async function serveConsole(stage: Stage, port: number): Promise<void> {
  const [{ startGateway }, { withAgent }] = await Promise.all([
    import("../../gateway/index.ts"),
    import("../agent.ts"),
  ]);
  // The token is made here for this demo alone, and the link is the only way to it, so these secrets are not hidden.
  const settings = await resolveConfig(stage.config, {});
  await withStore(stage, (store) =>
    withAgent(stage, settings, store, async (runner) => {
      const gateway = await startGateway({ runner, port });
      await interruptibly((signal) => {
        print(`listening on ${gateway.url}`);
        narrate(`The console, until Ctrl-C: ${gateway.consoleLink}&session=${stage.session}&view=timeline`, "bold");
        return once(signal, "abort");
      });
      await gateway.close(0);
    }),
  );
}
