import { setMaxListeners } from "./node.ts";

interface Followers {
  callbacks: Set<() => void>;
  fire(): void;
  /** The signal is ours, so its listener stays. Adding and removing one for each wait is a cost of every step. */
  isOwn: boolean;
}

const followers = new WeakMap<AbortSignal, Followers>();

/** For a signal that any number of waits listen to, at once or in turn. */
export function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  follow(controller.signal, true);
  return controller;
}

/** Calls back on abort, and returns a function that stops listening. Many runs cost the caller's signal one listener. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  if (signal.aborted) {
    callback();
    return () => {};
  }
  const { callbacks, fire, isOwn } = followers.get(signal) ?? follow(signal, false);
  callbacks.add(callback);
  return () => {
    if (!callbacks.delete(callback) || isOwn || callbacks.size > 0) return;
    signal.removeEventListener("abort", fire);
    followers.delete(signal);
  };
}

function follow(signal: AbortSignal, isOwn: boolean): Followers {
  const callbacks = new Set<() => void>();
  const fire = (): void => {
    for (const callback of callbacks) callback();
  };
  const entry = { callbacks, fire, isOwn };
  followers.set(signal, entry);
  signal.addEventListener("abort", fire);
  return entry;
}
