/** Columns, two spaces apart. Text beyond ASCII needs `widthOf` from width.ts, which the help is spared loading. */
export function table(rows: readonly (readonly string[])[], widthOf = (cell: string): number => cell.length): string {
  const widths: number[] = [];
  for (const row of rows) for (const [i, cell] of row.entries()) widths[i] = Math.max(widths[i] ?? 0, widthOf(cell));
  const padded = (cell: string, i: number): string => cell + " ".repeat((widths[i] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(padded).join("  ").trimEnd()).join("\n");
}
