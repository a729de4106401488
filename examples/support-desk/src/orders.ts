const orders = [
  { id: "N-1", owner: "customer@north", item: "Kettle", dollars: 40 },
  { id: "N-2", owner: "customer@north", item: "Toaster", dollars: 60 },
  { id: "N-3", owner: "manager@north", item: "Lamp", dollars: 30 },
  { id: "S-1", owner: "customer@south", item: "Tent", dollars: 120 },
];

export const ordersOf = (accountId: string) => orders.filter(({ owner }) => owner === accountId);

/** Why this refund cannot be made, if it cannot. */
export function refundProblem(accountId: string, orderId: string, dollars: number): string | undefined {
  const order = ordersOf(accountId).find(({ id }) => id === orderId);
  if (!order) return `This account has no order ${orderId}.`;
  return dollars > order.dollars ? `Order ${orderId} cost only $${order.dollars}.` : undefined;
}
