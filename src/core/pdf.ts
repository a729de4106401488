import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "./errors.ts";
import { onDemand } from "./on-demand.ts";

const loadReader = onDemand(() => import("unpdf"));

/** Far beyond any context window. A small PDF can unpack to any amount of text. */
const MOST_CHARS = 16_000_000;

/** The text of each page under its number. Throws, in words fit for a model, when there is none to be had. */
export async function pdfText(bytes: Uint8Array, signal: AbortSignal): Promise<string> {
  const { getDocumentProxy } = await loadReader();
  // The reader takes over the bytes that it is given, and at any other verbosity it writes to stdout.
  const document = await getDocumentProxy(new Uint8Array(bytes), { verbosity: 0 }).catch((error: unknown) => {
    const isLocked = error instanceof Error && error.name === "PasswordException";
    throw new Error(isLocked ? "The PDF is locked with a password." : `The PDF is damaged: ${messageOf(error)}`);
  });
  try {
    let whole = "";
    let hasWords = false;
    for (let number = 1; number <= document.numPages; number++) {
      if (whole.length > MOST_CHARS) return `${whole}[The pages from ${number} on are left out.]`;
      // The reader runs on this thread, and other runs must get their turn.
      await nextTurn(undefined, { signal });
      const page = await document.getPage(number);
      const { items } = await page.getTextContent();
      page.cleanup();
      const text = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
      hasWords ||= text.trim() !== "";
      whole += `[Page ${number}]\n${text.trim()}\n\n`;
    }
    if (!hasWords) throw new Error("The PDF holds no text. It may be a scan.");
    return whole.trimEnd().toWellFormed();
  } finally {
    await document.loadingTask.destroy();
  }
}
