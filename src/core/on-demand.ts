import { codeOf, KeelsonError } from "./errors.ts";
import { delay, fs } from "./node.ts";

/** Node reads the imports of a module side by side. A process that never has as many free makes do with a few. */
const PLENTY = 16;
const FEW = 4;
const PAUSE_MS = 50;
const PAUSES_FOR_PLENTY = 40;
const MOST_PAUSES = 200;

/**
 * Gives a function that runs an `import()` once, when there are file descriptors for it. Node remembers a failed
 * import for the life of the process, so a moment's shortage would otherwise break that module for good.
 */
export function onDemand<Module>(load: () => Promise<Module>): () => Promise<Module> {
  let loading: Promise<Module> | undefined;
  return () => {
    loading ??= whenFree(load).catch((error: unknown) => {
      loading = undefined;
      throw error;
    });
    return loading;
  };
}

const preloadables: (() => Promise<unknown>)[] = [];

/** As `onDemand`, for a part that any run may come to need, and that a first request can do without. */
export function preloadable<Module>(load: () => Promise<Module>): () => Promise<Module> {
  const once = onDemand(load);
  preloadables.push(once);
  return once;
}

/** Loads every such part. One that fails is tried again when it is needed. */
export async function preload(): Promise<void> {
  for (const load of preloadables) await load().catch(() => {});
}

async function whenFree<Module>(load: () => Promise<Module>): Promise<Module> {
  for (let pauses = 0; !areFree(pauses < PAUSES_FOR_PLENTY ? PLENTY : FEW); pauses++) {
    if (pauses === MOST_PAUSES) {
      throw new KeelsonError("config", "Too many files are open to load a module. Raise the limit with `ulimit -n`.");
    }
    await delay(PAUSE_MS);
  }
  return load();
}

function areFree(count: number): boolean {
  const held: number[] = [];
  try {
    while (held.length < count) held.push(fs.openSync(process.execPath, "r"));
    return true;
  } catch (error) {
    return codeOf(error) !== "EMFILE" && codeOf(error) !== "ENFILE";
  } finally {
    for (const fd of held) fs.closeSync(fd);
  }
}
