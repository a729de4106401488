export interface Remembered {
  read(): string | undefined;
  write(value: string | undefined): void;
}

/** One stored text. A browser that blocks storage just forgets it. */
export function remembered(area: "localStorage" | "sessionStorage", name: string): Remembered {
  const key = `keelson.${name}`;
  function using<Value>(work: (storage: Storage) => Value): Value | undefined {
    try {
      return work(window[area]);
    } catch {
      return undefined;
    }
  }
  return {
    read: () => using((storage) => storage.getItem(key)) ?? undefined,
    write: (value) => using((storage) => (value ? storage.setItem(key, value) : storage.removeItem(key))),
  };
}

/** What the tab holds of one person, such as drafts, is not for whoever signs in next. */
export function forgetTab(): void {
  try {
    for (const key of Object.keys(sessionStorage)) if (key.startsWith("keelson.")) sessionStorage.removeItem(key);
  } catch {
    // Nothing was stored.
  }
}
