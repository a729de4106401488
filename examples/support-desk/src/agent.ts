import { defineAgent, defineTool, type ToolContext } from "keelson";
import { z } from "zod";
import type { Bank, BankEvent } from "./bank.ts";
import { ordersOf, refundProblem } from "./orders.ts";

const WEEK_MS = 7 * 86_400_000;

/** Stored with each run, so the tools still have it after a wait or a crash. */
export interface Customer {
  accountId: string;
}

export const Refund = z.object({ orderId: z.string(), dollars: z.number().positive() });
export type Refund = z.infer<typeof Refund>;

const orders = defineTool({
  name: "orders",
  description: "Lists the customer's orders.",
  replaySafe: true,
  execute: (_, { context }: ToolContext<Customer>) => ordersOf(context.accountId),
});

const refundThrough = (bank: Bank) =>
  defineTool<Refund, Customer>({
    name: "refund",
    description: "Refunds an order, in full or in part. A manager has to approve, and the bank may take days.",
    parameters: Refund,
    needsApproval: true,
    durable: true,
    check: ({ orderId, dollars }, { context }) => ({ problem: refundProblem(context.accountId, orderId, dollars) }),

    async execute({ orderId, dollars }, { step, waitFor, context, sessionId }) {
      const transfer = { account: context.accountId, dollars, reference: sessionId };
      // Safe to run again after a crash, because the bank gets the same idempotency key.
      const transferId = await step("transfer", (options) => bank.transfer(transfer, options), { replaySafe: true });
      const event = await waitFor<Pick<BankEvent, "status">>(`transfer:${transferId}`, { timeoutMs: WEEK_MS });
      return { orderId, dollars, transfer: event?.status ?? "unconfirmed" };
    },
  });

export const supportAgent = (bank: Bank) =>
  defineAgent({
    system: "You are a shop's support agent. Be brief. Never say that a refund is paid until its result says so.",
    tools: [orders, refundThrough(bank)],
    limits: { maxSteps: 100 },
  });
