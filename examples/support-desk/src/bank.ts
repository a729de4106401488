import { createHmac } from "node:crypto";
import { z } from "zod";
import { bankSecret, bankUrl } from "./settings.ts";

export const Transfer = z.object({
  account: z.string(),
  dollars: z.number().positive(),
  /** The bank repeats it in its webhook. */
  reference: z.string(),
});
export type Transfer = z.infer<typeof Transfer>;

export const BankEvent = z.object({
  id: z.string(),
  transferId: z.string(),
  reference: z.string(),
  status: z.enum(["paid", "failed"]),
});
export type BankEvent = z.infer<typeof BankEvent>;

export interface Bank {
  /** Gives the transfer's id. The bank makes one transfer for each key, however often it is asked. */
  transfer(transfer: Transfer, options: { idempotencyKey: string; signal: AbortSignal }): Promise<string>;
}

export const bank: Bank = {
  async transfer(transfer, { idempotencyKey, signal }) {
    const response = await fetch(`${bankUrl}/transfers`, {
      method: "POST",
      headers: { "content-type": "application/json", "idempotency-key": idempotencyKey },
      body: JSON.stringify(transfer),
      signal,
    });
    if (!response.ok) throw new Error(`The bank answered ${response.status}.`);
    return z.object({ id: z.string() }).parse(await response.json()).id;
  },
};

export const signatureOf = (body: string): string => createHmac("sha256", bankSecret).update(body).digest("hex");
