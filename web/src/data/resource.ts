import { useCallback, useEffect, useRef, useState } from "preact/hooks";

/** A load rests for this many times what it took, so a long journal cannot keep the gateway busy. */
const REST = { afterNews: 4, whenQuiet: 30 };
const SHORTEST_REST_MS = 150;
const LONGEST_REST_MS = 30_000;

export interface Resource<Data> {
  /** The last that loaded. It stays through an error, and while other inputs load. */
  data?: Data;
  error?: unknown;
  /** Loads again soon. Calls that come close together share a load. */
  refresh(): void;
}

/** Loads when `inputs` change, and every `pollMs` while the page is visible. Loads never overlap. */
export function useResource<Data>(load: () => Promise<Data>, inputs: unknown[], pollMs: number): Resource<Data> {
  const [state, setState] = useState<Omit<Resource<Data>, "refresh">>({});
  const hurry = useRef(() => {});

  useEffect(() => {
    let timer: number | undefined;
    let tookMs = 0;
    let loadedAt = 0;
    let isLoading = false;
    let hasNews = false;
    let isOver = false;

    function schedule(): void {
      clearTimeout(timer);
      if (isLoading || (document.hidden && !hasNews)) return;
      const rest = hasNews
        ? Math.max(SHORTEST_REST_MS, tookMs * REST.afterNews)
        : Math.max(pollMs, tookMs * REST.whenQuiet);
      timer = window.setTimeout(loadNow, loadedAt + Math.min(rest, LONGEST_REST_MS) - performance.now());
    }

    async function loadNow(): Promise<void> {
      isLoading = true;
      hasNews = false;
      const startedAt = performance.now();
      const outcome = await load().then(
        (data) => ({ data, error: undefined }),
        (error: unknown) => ({ error }),
      );
      if (isOver) return;
      setState((earlier) => ({ ...earlier, ...outcome }));
      isLoading = false;
      loadedAt = performance.now();
      tookMs = outcome.error ? 0 : loadedAt - startedAt;
      schedule();
    }

    hurry.current = () => {
      hasNews = !isOver;
      if (hasNews) schedule();
    };
    document.addEventListener("visibilitychange", schedule);
    void loadNow();
    return () => {
      isOver = true;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", schedule);
    };
  }, [...inputs, pollMs]);

  return { ...state, refresh: useCallback(() => hurry.current(), []) };
}
