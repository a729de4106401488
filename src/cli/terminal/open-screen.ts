import { write } from "../output.ts";
import { isLive, paint } from "./colour.ts";
import type { Screen } from "./screen.ts";

let opening: Promise<Screen> | undefined;

/** The process has one. Without a live terminal, none of the libraries that draw are loaded. */
export function openScreen(): Promise<Screen> {
  opening ??=
    isLive("stdout") || isLive("stderr")
      ? import("./live/screen.ts").then(({ LiveScreen }) => new LiveScreen())
      : Promise.resolve({ line: (text, colour = "plain") => write("stderr", `${paint(colour, text)}\n`) });
  return opening;
}
