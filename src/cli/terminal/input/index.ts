import { isLive } from "../colour.ts";
import { openScreen } from "../open-screen.ts";
import { LineKeyboard } from "./lines.ts";
import { RawKeyboard } from "./raw.ts";
import type { Keyboard } from "./types.ts";

/** Stdin must be a terminal. Whoever calls it closes the keyboard. `history` is oldest first. */
export async function openKeyboard(history: string[] = []): Promise<Keyboard> {
  const screen = await openScreen();
  return screen.live && isLive("stderr") ? new RawKeyboard(screen, screen.live, history) : new LineKeyboard();
}
