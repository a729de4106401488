import type { JSX } from "preact";
import type { Page } from "../../../src/http/routes/view-types.ts";
import { count } from "../format.ts";
import { IconButton } from "./icon.tsx";

interface Props {
  page: Page;
  size: number;
  noun: string;
  /** `undefined` is the last part, which follows the list as it grows. */
  onMove(offset: number | undefined): void;
}

/** Moves a window over a long list. Only what is in the window is fetched and drawn. */
export function Pager({ page: { offset, total }, size, noun, onMove }: Props): JSX.Element | null {
  if (total <= size && offset === 0) return null;
  const end = Math.min(total, offset + size);
  const later = end + size < total ? end : undefined;
  return (
    <nav class="pager" aria-label={`Pages of ${noun}`}>
      <IconButton icon="first" label={`First ${noun}`} isOff={offset === 0} onClick={() => onMove(0)} />
      <IconButton
        icon="back"
        label={`Earlier ${noun}`}
        isOff={offset === 0}
        onClick={() => onMove(Math.max(0, offset - size))}
      />
      <span role="status">
        {count(offset + 1)}–{count(end)} of {count(total)}
      </span>
      <IconButton icon="next" label={`Later ${noun}`} isOff={end === total} onClick={() => onMove(later)} />
      <IconButton icon="last" label={`Latest ${noun}`} isOff={end === total} onClick={() => onMove(undefined)} />
    </nav>
  );
}

interface ListProps {
  noun: string;
  size: number;
  offset: number;
  nextOffset: number | undefined;
  onMove(offset: number): void;
}

/** For a list in the store, newest first, whose length nobody has counted. */
export function ListPager({ noun, size, offset, nextOffset, onMove }: ListProps): JSX.Element | null {
  if (offset === 0 && nextOffset === undefined) return null;
  return (
    <div class="pager">
      <IconButton icon="back" label={`Newer ${noun}`} isOff={offset === 0} onClick={() => onMove(offset - size)} />
      <span>Page {offset / size + 1}</span>
      <IconButton icon="next" label={`Older ${noun}`} isOff={!nextOffset} onClick={() => onMove(nextOffset ?? 0)} />
    </div>
  );
}
