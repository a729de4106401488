import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { Refusal, type Runner } from "keelson";
import { BankEvent, signatureOf } from "./bank.ts";
import { isSame } from "./secrets.ts";

/** Turns the bank's webhook into the signal that the refund waits for. */
export const bankWebhook = (runner: Runner) =>
  new Hono().post("/", bodyLimit({ maxSize: 10_000 }), async (c) => {
    const signature = signatureOf(await c.req.text());
    if (!isSame(c.req.header("x-signature") ?? "", signature)) return c.text("The signature is wrong.", 401);
    const event = BankEvent.safeParse(await c.req.json().catch(() => undefined));
    if (!event.success) return c.text("This is not a transfer's event.", 400);

    const { id, transferId, reference, status } = event.data;
    try {
      // The signal is stored before the bank gets its answer, and the id makes a second delivery harmless.
      await runner.signal({ sessionId: reference, name: `transfer:${transferId}`, payload: { status }, id });
    } catch (error) {
      if (error instanceof Refusal && error.kind === "not_found") return c.text(error.message, 404);
      throw error;
    }
    return c.body(null, 204);
  });
