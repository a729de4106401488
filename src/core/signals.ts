import { setMaxListeners } from "node:events";

const followers = new WeakMap<AbortSignal, { callbacks: Set<() => void>; fire(): void }>();

/** For a signal that any number of waits listen to at once. */
export function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Calls back on abort, and returns a function that stops listening. Many runs cost the caller's signal one listener. */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  if (signal.aborted) {
    callback();
    return () => {};
  }
  const callbacks = followers.get(signal)?.callbacks ?? new Set<() => void>();
  const entry = followers.get(signal) ?? {
    callbacks,
    fire(): void {
      for (const follower of [...callbacks]) follower();
    },
  };
  followers.set(signal, entry);
  signal.addEventListener("abort", entry.fire);
  callbacks.add(callback);
  return () => {
    callbacks.delete(callback);
    if (callbacks.size === 0) signal.removeEventListener("abort", entry.fire);
  };
}
