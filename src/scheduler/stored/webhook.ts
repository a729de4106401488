// Calls in the form of Standard Webhooks (standardwebhooks.com), so that its libraries can verify them.
import { createHmac } from "node:crypto";
import { codeOf, messageOf } from "../../core/errors.ts";
import type { Delivery } from "../../store/inbox.ts";
import type { Context } from "./context.ts";

const CALL_MS = 10_000;
/** A call that a crash cut short is made again after this long. */
const CLAIM_MS = CALL_MS + 2000;
const CALLS_AT_ONCE = 16;
/** About a day in all. */
const RETRY_SECONDS = [1, 2, 5, 15, 60, 300, 1800, 7200, 18_000, 57_600];

interface Webhook {
  url: string;
  secret: string;
}

/** Calls that have begun are finished, whatever `stop` says. */
export async function sendDueWebhooks(context: Context, webhook: Webhook, stop: AbortSignal): Promise<void> {
  const { inbox, clock } = context;
  while (!stop.aborted) {
    const due = await inbox.claimDeliveries(clock.now(), clock.now() + CLAIM_MS, CALLS_AT_ONCE);
    if (due.length === 0) return;
    await Promise.all(due.map((delivery) => deliver(context, webhook, delivery)));
  }
}

async function deliver({ inbox, clock, log }: Context, webhook: Webhook, delivery: Delivery): Promise<void> {
  const { id, attempts } = delivery;
  const problem = await call(webhook, delivery, clock.now());
  if (!problem) return inbox.settleDelivery(id);
  const seconds = RETRY_SECONDS[attempts - 1];
  log(seconds ? "warn" : "error", seconds ? "webhook.retry" : "webhook.dropped", { id, attempts, problem });
  await inbox.settleDelivery(id, seconds && clock.now() + seconds * 1000);
}

/** Returns what went wrong, if anything did. */
async function call({ url, secret }: Webhook, { id, body }: Delivery, now: number): Promise<string | undefined> {
  const timestamp = String(Math.floor(now / 1000));
  const key = secret.startsWith("whsec_") ? Buffer.from(secret.slice("whsec_".length), "base64") : secret;
  const signature = createHmac("sha256", key).update(`${id}.${timestamp}.${body}`).digest("base64");
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature}`,
  };
  try {
    const signal = AbortSignal.timeout(CALL_MS);
    const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal });
    await response.body?.cancel();
    return response.ok ? undefined : `status ${response.status}`;
  } catch (error) {
    // The URL may hold a secret of the receiver's.
    return codeOf((error as Error).cause) ?? messageOf(error).replaceAll(url, "the webhook's URL");
  }
}
