import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

/** Longer than a double click, and than it takes to notice that the page has changed. */
const SETTLE_MS = 700;

/** Whether the element has only just appeared, or been moved on the screen by anything but scrolling. */
export function useJustMoved(element: RefObject<HTMLElement | null>): boolean {
  const [movedAt, setMovedAt] = useState<number>();
  const top = useRef<number>(undefined);
  const measure = (): void => {
    top.current = element.current?.getBoundingClientRect().top;
  };

  useLayoutEffect(() => {
    const before = top.current;
    measure();
    if (top.current !== before) setMovedAt(performance.now());
  });
  useLayoutEffect(() => {
    addEventListener("scroll", measure, true);
    return () => removeEventListener("scroll", measure, true);
  }, []);
  useEffect(() => {
    if (movedAt === undefined) return;
    const timer = setTimeout(() => setMovedAt(undefined), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [movedAt]);

  return movedAt !== undefined;
}
