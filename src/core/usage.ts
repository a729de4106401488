/** Tokens and dollars. `input` leaves out the cached tokens; `output` includes reasoning. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** Absent when no price is known. */
  costUsd?: number;
}

export const NO_USAGE: Readonly<Usage> = Object.freeze({ input: 0, output: 0, cacheRead: 0, cacheWrite: 0 });

export function addUsage(a: Usage, b: Usage): Usage {
  const sum: Usage = {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
  };
  if (a.costUsd !== undefined || b.costUsd !== undefined) sum.costUsd = (a.costUsd ?? 0) + (b.costUsd ?? 0);
  return sum;
}

/** What `total` holds beyond `part`. */
export function subtractUsage(total: Usage, part: Usage): Usage {
  const rest = (field: keyof Usage): number => Math.max(0, (total[field] ?? 0) - (part[field] ?? 0));
  const tokens = { input: rest("input"), output: rest("output"), cacheRead: rest("cacheRead") };
  return {
    ...tokens,
    cacheWrite: rest("cacheWrite"),
    ...(total.costUsd !== undefined && { costUsd: rest("costUsd") }),
  };
}

export function promptTokens(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite;
}

export function totalTokens(usage: Usage): number {
  return promptTokens(usage) + usage.output;
}

/** The tokens of one call that are missing from any cost that it is added to. */
export function unpricedTokens(usage: Usage): number {
  return usage.costUsd === undefined ? totalTokens(usage) : 0;
}

type Billed = Required<Usage> & { unpricedTokens: number };

/** The sum of the rows of a bill. */
export function totalOf(rows: readonly Billed[]): Billed {
  const { costUsd = 0, ...tokens } = rows.reduce<Usage>(addUsage, NO_USAGE);
  return { ...tokens, costUsd, unpricedTokens: rows.reduce((sum, row) => sum + row.unpricedTokens, 0) };
}
