import type { Channel } from "../output.ts";
import { stripControls } from "./controls.ts";

/** The code that starts each style, and the one that ends it. */
const STYLES = {
  plain: undefined,
  bold: [1, 22],
  dim: [2, 22],
  italic: [3, 23],
  struck: [9, 29],
  red: [31, 39],
  green: [32, 39],
  yellow: [33, 39],
  cyan: [36, 39],
} as const;

export type Colour = keyof typeof STYLES;

/** Whether the channel is a terminal that can move its cursor. */
export function isLive(channel: Channel): boolean {
  return process[channel].isTTY === true && process.env.TERM !== "dumb";
}

export function hasColour(channel: Channel): boolean {
  return !process.env.NO_COLOR && isLive(channel);
}

/** For text that has no control sequences but our own. */
export function style(colour: Colour, text: string, channel: Channel): string {
  const codes = hasColour(channel) ? STYLES[colour] : undefined;
  return codes && text ? `\x1b[${codes[0]}m${text}\x1b[${codes[1]}m` : text;
}

/** `text` without its own control sequences, and in colour where that is wanted. */
export function paint(colour: Colour, text: string, channel: Channel = "stderr"): string {
  return style(colour, stripControls(text), channel);
}
