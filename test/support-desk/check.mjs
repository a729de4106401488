// Drives the built support desk in the folder $SUPPORT_DESK. scripts/support-desk-check.mjs makes that folder.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { scriptedProvider } from "keelson/testing";
import { launchChromium } from "../../scripts/chromium.mjs";
import { findPostgres, startPostgres } from "../../scripts/postgres.mjs";
import { ask, decide, openDesk, say, sees, until } from "./desk.mjs";

const hasPostgres = Boolean(findPostgres() || process.env.KEELSON_REQUIRE_POSTGRES);
let browser;
let postgres;
before(async () => {
  browser = await launchChromium();
  if (hasPostgres) postgres = await startPostgres({ fsync: "off" });
});
after(async () => {
  await browser?.close();
  await postgres?.remove();
});

const open = (t, settings) => openDesk(t, process.env.SUPPORT_DESK, browser, settings);

function onEachStore(name, body) {
  test(`on files, ${name}`, async (t) => body(await open(t)));
  test(`on PostgreSQL, ${name}`, { skip: !hasPostgres }, async (t) =>
    body(await open(t, { DATABASE_URL: await postgres.createDatabase() })),
  );
}

async function askForRefund(page, text) {
  await say(page, text);
  await sees(page, "Waiting for a manager.");
}

onEachStore("a refund is paid once through three kills", async ({ bank, start, kill, signIn }) => {
  const [customer, manager] = [await signIn("customer@north"), await signIn("manager@north")];
  await askForRefund(customer, "Refund N-1 for $40");
  await kill();
  await start();
  await say(customer, "Any news?");
  await sees(customer, "Your refund is with a manager.");

  await decide(manager, "Approve", { dollars: 41 });
  await sees(manager, "Order N-1 cost only $40.");
  assert.equal(bank.requests, 0);
  bank.isSilent = true;
  await decide(manager, "Approve", { dollars: 25, reason: "It has been used." });
  await until(() => bank.requests === 1);
  await kill();
  bank.isSilent = false;
  await start();
  await sees(customer, "Waiting for the bank.");
  await sees(manager, "Nothing is waiting.");

  await kill();
  await start();
  await customer.reload();
  await say(customer, "And now?");
  await sees(customer, "Your refund is approved, and is with the bank.");
  const [transfer] = bank.transfers;
  assert.equal(await bank.confirm(transfer, "another secret"), 401);
  assert.deepEqual([await bank.confirm(transfer), await bank.confirm(transfer)], [204, 204]);
  await sees(customer, "Your refund of $25 is paid.");

  assert.deepEqual(await customer.getByRole("listitem").allTextContents(), [
    "Refund N-1 for $40",
    "Any news?",
    "Your refund is with a manager.",
    "And now?",
    "Your refund is approved, and is with the bank.",
    "Your refund of $25 is paid.",
  ]);
  assert.equal(bank.requests, 2, "the step that was cut off asks again, and no other does");
  assert.deepEqual(
    bank.transfers.map(({ account, dollars }) => [account, dollars]),
    [["customer@north", 25]],
  );
});

onEachStore("an operator sees what waits, and acts on it", async ({ bank, signIn, operate }) => {
  const customer = await signIn("customer@north");
  async function waitingRun() {
    await askForRefund(customer, "Refund N-2 for $60");
    return JSON.parse(await operate("list", "--status", "paused", "--json")).runs[0].runId;
  }

  const paid = await waitingRun();
  assert.match(await operate("show", paid), /N-2/);
  await operate("approve", paid, "--args", '{"orderId": "N-2", "dollars": 10}');
  await sees(customer, "Waiting for the bank.");
  assert.match(await operate("list"), /transfer:t1/);
  await operate("signal", paid, "transfer:t1", "--payload", '{"status": "paid"}');
  await sees(customer, "Your refund of $10 is paid.");

  await operate("deny", await waitingRun(), "--reason", "It was refunded before.");
  await sees(customer, "It was refunded before.");
  assert.match(await operate("abort", await waitingRun()), /aborted/);
  await customer.getByText("Waiting for a manager.").waitFor({ state: "hidden" });
  assert.equal(bank.requests, 1);
});

test("only another manager of the same shop sees and decides a refund", async (t) => {
  const { bank, signIn } = await open(t);
  const asker = await signIn("manager@north");
  await asker.getByRole("link", { name: "Chat" }).click();
  await askForRefund(asker, "Refund N-3 for $30");
  await asker.getByRole("link", { name: "Approvals" }).click();
  await sees(asker, "You asked for this");
  const [{ runId, sessionId, pending }] = (await ask(asker, "/api/agents/v1/runs")).body.runs;

  const message = { role: "user", parts: [{ type: "text", text: "What was said?" }] };
  const requests = [
    [`/api/approvals/${runId}/${pending[0].callId}`, { approved: true, dollars: 30 }],
    [`/api/agents/v1/runs/${runId}/approvals`, { approved: true }],
    [`/api/agents/v1/sessions/${sessionId}/signals`, { name: "transfer:t1" }],
    [`/api/agents/v1/sessions/${sessionId}`],
    [`/api/agents/v1/ui/chat/${sessionId}/stream?runId=${runId}`],
    ["/api/agents/v1/ui/chat", { id: sessionId, whilePaused: "answer", messages: [message] }],
  ];
  const statuses = (page, some = requests) =>
    Promise.all(some.map(async ([path, body]) => (await ask(page, path, body)).status));
  assert.deepEqual(await statuses(asker, requests.slice(0, 3)), [403, 403, 403]);

  const neighbour = await signIn("customer@north");
  assert.deepEqual(await statuses(neighbour), [403, 403, 403, 403, 403, 403]);
  await say(neighbour, "Refund N-3 for $30");
  await sees(neighbour, "This account has no order N-3.");

  const stranger = await signIn("manager@south");
  await sees(stranger, "Nothing is waiting.");
  assert.deepEqual(await statuses(stranger), [404, 404, 404, 404, 404, 404]);
  assert.deepEqual((await ask(stranger, "/api/agents/v1/sessions")).body.sessions, []);
  await stranger.getByRole("button", { name: "Sign out" }).click();
  await sees(stranger, "Sign in to a demo account");
  assert.deepEqual(await statuses(stranger), [401, 401, 401, 401, 401, 401]);

  const deputy = await signIn("deputy-manager@north");
  await decide(deputy, "Deny");
  await sees(deputy, "A denial needs a reason.");
  await decide(deputy, "Deny", { reason: "The lamp works." });
  await asker.getByRole("link", { name: "Chat" }).click();
  await sees(asker, /No refund was made.*The lamp works/);
  assert.equal(bank.requests, 0);
});

test("with no settings, the stand-ins see a refund through", async (t) => {
  const { dataDir, signIn } = await open(t, { BANK_URL: "", BANK_SECRET: "", STAND_IN_BANK_DELAY_MS: 0 });
  const customer = await signIn("customer@south");
  await say(customer, "What have I ordered?");
  await sees(customer, "You have S-1 (Tent, $120).");
  await askForRefund(customer, "Refund S-1 for $20");
  await decide(await signIn("manager@south"), "Approve");
  await sees(customer, "Your refund of $20 is paid.");
  assert.equal(JSON.parse(readFileSync(join(dataDir, "stand-in-bank.json"), "utf8")).length, 1);
});

test("with a key, the key's provider answers", async (t) => {
  const provider = await scriptedProvider({ script: ["Hello from the provider."], keys: ["a-key-for-the-desk"] });
  t.after(provider.close);
  const { signIn } = await open(t, { OPENAI_API_KEY: "a-key-for-the-desk", OPENAI_BASE_URL: provider.url });
  const customer = await signIn("customer@north");
  await say(customer, "Hello.");
  await sees(customer, "Hello from the provider.");
  assert.deepEqual(provider.requests[0].tools, ["orders", "refund"]);
});
