/** `wait` means that it depends on what the calls under way turn out to cost. */
export function judgeSpending(
  limit: number | null | undefined,
  spent: number,
  reserved: number,
): "go" | "wait" | "spent" {
  // Sums of prices fall short of a round limit by a rounding error.
  const most = (limit ?? Infinity) * (1 - 1e-12);
  return spent >= most ? "spent" : spent + reserved >= most ? "wait" : "go";
}
