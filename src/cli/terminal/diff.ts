import { structuredPatch } from "diff";
import type { FileChange } from "../../tools/builtins/types.ts";
import type { Colour } from "./colour.ts";
import { showControls } from "./show-controls.ts";

const DIFF_MS = 300;
const COLOURS: Record<string, Colour> = { "+": "green", "-": "red" };

/** With nothing hidden in them. `undefined` when there is no old text, or it would take too long to compare. */
export function diffLines({ before, after }: FileChange): [Colour, string][] | undefined {
  const patch =
    before === undefined ? undefined : structuredPatch("", "", before, after, "", "", { context: 2, timeout: DIFF_MS });
  return patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }): [Colour, string][] => [
    ["cyan", `  @@ -${oldStart},${oldLines} +${newStart},${newLines} @@`],
    ...lines.map((line): [Colour, string] => [COLOURS[line.charAt(0)] ?? "dim", `  ${showControls(line)}`]),
  ]);
}
