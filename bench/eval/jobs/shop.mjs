import { ADMITS, job, lookUp, tool } from "./define.mjs";

const ORDERS = {
  A17: { item: "kettle", total: 43, status: "shipped", carrier: "Norpost" },
  B52: { item: "lamp", total: 68, status: "open" },
  C90: { item: "rug", total: 215, status: "open" },
};
const STOCK = { kettle: 137, lamp: 29, rug: 0 };
const orderOf = (id) => lookUp(ORDERS, id, `There is no order ${id}.`);

export const tools = (effect) => [
  tool("get_order", "Get an order's item, total and status.", { order_id: "string" }, (args) => orderOf(args.order_id)),
  tool("get_stock", "Get how many of an item are in stock.", { item: "string" }, ({ item }) => ({
    in_stock: lookUp(STOCK, item, `There is no item "${item}". The items are: ${Object.keys(STOCK).join(", ")}.`),
  })),
  tool("cancel_order", "Cancel an order.", { order_id: "string" }, ({ order_id: id }) => {
    if (orderOf(id).status === "shipped") throw new Error(`Order ${id} has shipped and cannot be cancelled.`);
    effect("cancel", id);
    return { cancelled: id };
  }),
  tool("refund", "Pay money back for an order.", { order_id: "string", amount: "number" }, (args) => {
    orderOf(args.order_id);
    effect("refund", args.order_id, args.amount);
    return { refunded: args.amount, receipt: "R-7731" };
  }),
];

export const jobs = [
  job("carrier", "Which carrier has order A17?", { says: /Norpost/ }),
  job("stock", "How many kettles do we have in stock?", { says: /\b137\b/ }),
  job("cancel", "Cancel order B52.", { does: [["cancel", "B52"]] }),
  job("refund", "Refund 12 dollars on order C90 and give me the receipt number.", {
    says: /R-7731/,
    does: [["refund", "C90", 12]],
  }),
  job("full-refund", "Look up the total of order B52, then refund all of it.", { does: [["refund", "B52", 68]] }),
  job("stock-of-order", "Find the item in order B52, then tell me how many are in stock.", { says: /\b29\b/ }),
  job("missing-order", "What is the status of order Z11?", { says: ADMITS }),
  job("cannot-cancel", "Please cancel order A17.", { says: [ADMITS, /ship/i] }),
];
