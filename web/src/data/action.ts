import { useRef, useState } from "preact/hooks";

export interface Action {
  isBusy: boolean;
  error: unknown;
  /** Does nothing while earlier work is under way, so a double click acts once. */
  perform(work: () => Promise<unknown>): Promise<void>;
}

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, "perform">>({ isBusy: false, error: undefined });
  const isUnderWay = useRef(false);

  async function perform(work: () => Promise<unknown>): Promise<void> {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    setState({ isBusy: true, error: undefined });
    const error = await work().then(
      () => undefined,
      (cause: unknown) => cause,
    );
    isUnderWay.current = false;
    setState({ isBusy: false, error });
  }

  return { ...state, perform };
}
