// NOT A MODEL: a few patterns that stand in for one, so that the demo needs no key.
import { type ScriptedRequest, scriptedTransport, type Turn } from "keelson/testing";
import type { ordersOf } from "../src/orders.ts";

function reply({ messages }: ScriptedRequest): Turn {
  const last = messages.at(-1);
  const text = last?.text ?? "";
  // A note from Keelson about a waiting call may stand before the customer's words, in the same message.
  const lastLine = text.split("\n").at(-1) ?? "";

  const [, orderId, dollars] = /^refund ([a-z]-\d+) for \$(\d+(?:\.\d+)?)/i.exec(lastLine) ?? [];
  if (orderId)
    return { calls: [{ name: "refund", args: { orderId: orderId.toUpperCase(), dollars: Number(dollars) } }] };

  const [, amount, outcome] = /"dollars":([\d.]+),"transfer":"(\w+)"/.exec(text) ?? [];
  if (outcome) return `Your refund of $${amount} is ${outcome}.`;

  if (text.startsWith('[{"id"')) {
    const orders: ReturnType<typeof ordersOf> = JSON.parse(text);
    const list = orders.map(({ id, item, dollars }) => `${id} (${item}, $${dollars})`).join(" and ");
    return `You have ${list}. Say, for example, "Refund ${orders[0]?.id} for $20".`;
  }
  if (text === "[]") return "You have no orders.";
  if (last?.role === "tool" || text.includes("which was waiting")) return `No refund was made. ${lastLine}`;

  const news = messages.findLast((message) => /Still waiting|which was waiting/.test(message.text))?.text ?? "";
  if (news.includes("Still waiting for approval")) return "Your refund is with a manager.";
  if (news.includes("Still waiting")) return "Your refund is approved, and is with the bank.";
  return { calls: [{ name: "orders" }] };
}

export function standInModel() {
  const transport = scriptedTransport({ name: "stand-in", script: reply });
  return { config: transport.config, transport };
}
