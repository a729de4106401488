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

export const draftOf = (sessionId: string): Remembered => remembered("sessionStorage", `draft.${sessionId}`);

/** By session, so that a look at another page does not lose them. */
export const draftFiles = new Map<string, File[]>();

const author = remembered("sessionStorage", "author");

/** One person's drafts are not for whoever signs in next. They outlast a new token for the same person. */
export function keepDraftsOf(who: string | undefined): void {
  if (who === author.read()) return;
  author.write(who);
  draftFiles.clear();
  try {
    for (const key of Object.keys(sessionStorage)) if (key.startsWith("keelson.draft.")) sessionStorage.removeItem(key);
  } catch {
    // Nothing was stored.
  }
}
