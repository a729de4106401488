// Times and money as short text, the same in the terminal and the console.

export const TIME_UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

export function duration(ms: number): string {
  if (ms < 999.5) return `${Math.max(0, Math.round(ms))} ms`;
  if (ms < 59_950) return `${Math.round(ms / 100) / 10} s`;
  let rest = Math.round(ms / 1000);
  const largest = TIME_UNITS.findIndex(([, seconds]) => rest >= seconds);
  const parts = TIME_UNITS.slice(largest, largest + 2).flatMap(([unit, seconds]) => {
    const amount = Math.floor(rest / seconds);
    rest %= seconds;
    return amount > 0 ? `${amount} ${unit}` : [];
  });
  return parts.join(" ");
}

export function dollars(amount: number): string {
  if (amount > 0 && amount < 0.0001) return "<$0.0001";
  return `$${amount.toFixed(amount > 0 && amount < 1 ? 4 : 2).replace(/(\.[1-9]\d)00$/, "$1")}`;
}

/** A cost that leaves out tokens with no price is only the least that was spent. */
export function costOf(amount: number, isPartlyPriced: boolean): string {
  return `${isPartlyPriced ? "≥ " : ""}${dollars(amount)}`;
}
