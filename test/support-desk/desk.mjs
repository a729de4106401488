// The built example as real processes, with a bank of the test's own and a browser for each account.
import { spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const PATIENCE_MS = 60_000;
const BANK_SECRET = "the-secret-of-the-test-bank";
const OPERATOR_TOKEN = "the-token-of-the-operator";

export async function until(condition) {
  for (const deadline = Date.now() + PATIENCE_MS; !(await condition()); await sleep(50)) {
    if (Date.now() > deadline) throw new Error(`Still not true: ${condition}`);
  }
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** It pays once for each idempotency key. While `isSilent`, it pays and does not answer. */
async function startBank(t, appUrl) {
  const bank = { requests: 0, transfers: [], isSilent: false };
  const server = createServer(async (request, response) => {
    const [body, key] = [await json(request), request.headers["idempotency-key"]];
    bank.requests += 1;
    if (!key || !bank.transfers.some((transfer) => transfer.key === key))
      bank.transfers.push({ ...body, key, id: `t${bank.requests}` });
    if (!bank.isSilent) response.end(JSON.stringify(bank.transfers.find((transfer) => transfer.key === key)));
  });
  bank.url = `http://127.0.0.1:${await listen(server)}`;
  t.after(() => server.close().closeAllConnections());

  bank.confirm = async ({ id, reference }, secret = BANK_SECRET) => {
    const body = JSON.stringify({ id: `event-${id}`, transferId: id, reference, status: "paid" });
    const headers = { "x-signature": createHmac("sha256", secret).update(body).digest("hex"), connection: "close" };
    return (await fetch(`${appUrl}/webhooks/bank`, { method: "POST", headers, body })).status;
  };
  return bank;
}

/** `app` is the built example's folder. `settings` are laid over the environment of its processes. */
export async function openDesk(t, app, browser, settings = {}) {
  const probe = createServer();
  const port = await listen(probe);
  await once(probe.close(), "close");
  const url = `http://127.0.0.1:${port}`;
  const bank = await startBank(t, url);
  const dataDir = mkdtempSync(join(tmpdir(), "support-desk-"));
  const env = { PORT: port, DATA_DIR: dataDir, BANK_URL: bank.url, BANK_SECRET, OPERATOR_TOKEN, ...settings };
  const children = [];

  function node(args, env) {
    const child = spawn(process.execPath, args, { cwd: app, env, stdio: ["ignore", "pipe", "inherit"] });
    const started = { child, printed: "", closed: once(child, "close") };
    child.stdout.on("data", (chunk) => {
      started.printed += chunk;
    });
    return started;
  }

  async function start() {
    for (const name of env.DATABASE_URL ? ["server", "worker"] : ["server"]) {
      const started = node([`dist/${name}.js`], env);
      children.push(started);
      await until(() => started.printed || started.child.exitCode !== null);
      if (!started.printed) throw new Error(`The ${name} did not start.`);
    }
  }

  async function kill() {
    for (const { child, closed } of children.splice(0)) {
      child.kill("SIGKILL");
      await closed;
    }
  }

  async function signIn(account) {
    const context = await browser.newContext({ baseURL: url });
    t.after(() => context.close());
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    await page.goto("/");
    await page.getByRole("button", { name: account, exact: true }).click();
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    return page;
  }

  /** `keelson runs`, by the way that the example's README gives for its store. */
  async function operate(...args) {
    const place = env.DATABASE_URL ? ["--database", env.DATABASE_URL] : ["--url", `${url}/api/agents`];
    const own = { KEELSON_TOKEN: OPERATOR_TOKEN, XDG_CONFIG_HOME: dataDir };
    const command = node(["node_modules/keelson/dist/cli.js", "runs", ...args, ...place], own);
    const [code] = await command.closed;
    if (code !== 0) throw new Error(`keelson runs ${args.join(" ")} exited with ${code}.`);
    return command.printed;
  }

  t.after(async () => {
    await kill();
    rmSync(dataDir, { recursive: true });
  });
  await start();
  return { bank, dataDir, start, kill, signIn, operate };
}

export const sees = (page, text) => page.getByText(text).first().waitFor();

export async function say(page, text) {
  await page.getByLabel("Message").fill(text);
  await page.getByRole("button", { name: "Send" }).click();
}

export async function decide(page, button, { dollars, reason = "" } = {}) {
  if (dollars) await page.getByLabel("Dollars").fill(String(dollars));
  await page.getByLabel("Reason").fill(reason);
  await page.getByRole("button", { name: button }).click();
}

/** A request from the page, with its cookie. */
export const ask = (page, path, body) =>
  page.evaluate(
    async ([path, body]) => {
      const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
      const response = await fetch(path, body ? post : undefined);
      return { status: response.status, body: await response.json().catch(() => undefined) };
    },
    [path, body],
  );
