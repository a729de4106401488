const plain = (name: string): string => name.toLowerCase().replace(/[-_\s]/g, "");

/** Insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
function editDistance(a: string, b: string): number {
  const width = b.length + 1;
  const table: number[] = [];
  const at = (i: number, j: number): number => (i && j ? (table[i * width + j] ?? 0) : i + j);
  for (let i = 1; i <= a.length; i++) {
    for (let j = 1; j <= b.length; j++) {
      const change = at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1);
      const swap = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? at(i - 2, j - 2) + 1 : change;
      table[i * width + j] = Math.min(change, swap, at(i - 1, j) + 1, at(i, j - 1) + 1);
    }
  }
  return at(a.length, b.length);
}

/** The name that `typed` was most likely meant to be, if any is close. */
export function nearest(typed: string, names: readonly string[]): string | undefined {
  const wanted = plain(typed).slice(0, 64);
  const close = names
    .map((name) => ({ name, distance: editDistance(wanted, plain(name)) }))
    .filter(({ distance }) => distance <= Math.max(1, Math.floor(wanted.length / 3)))
    .sort((a, b) => a.distance - b.distance);
  const overlaps = (name: string): boolean => plain(name).startsWith(wanted) || wanted.startsWith(plain(name));
  return close[0]?.name ?? (wanted.length >= 3 ? names.find(overlaps) : undefined);
}

/** A sentence that gives the nearest name, or else all of them. */
export function suggest(typed: string, names: readonly string[]): string {
  const name = nearest(typed, names);
  return name ? `Did you mean "${name}"?` : `Use one of: ${names.join(", ")}.`;
}
