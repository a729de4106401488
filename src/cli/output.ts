// Everything that the command line writes goes through here, so no secret and no foreign control sequence gets out.
import type { Secrets } from "../core/secrets.ts";
import { stripControls } from "./terminal/controls.ts";

export type Channel = "stdout" | "stderr";

interface Outlet {
  write(text: string, done?: () => void): unknown;
  used: boolean;
  broken: boolean;
}

const outlets: Partial<Record<Channel, Outlet>> = {};
const readerGone = new AbortController();
let makeRoom: ((text: string) => void) | undefined;
let hidden: Secrets | undefined;

/** Aborts when whoever reads stdout has gone, as `head` does. */
export const stdoutClosed: AbortSignal = readerGone.signal;

function outletOf(channel: Channel): Outlet {
  const existing = outlets[channel];
  if (existing) return existing;
  const stream = process[channel];
  const outlet: Outlet = { write: stream.write.bind(stream), used: false, broken: false };
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (outlet.broken) return;
    outlet.broken = true;
    if (channel !== "stdout") return;
    readerGone.abort();
    if (error.code === "EPIPE") return;
    say(`keelson: cannot write to stdout (${error.message}). Free some space, or send it elsewhere.`);
    process.exitCode = 1;
  });
  outlets[channel] = outlet;
  return outlet;
}

export function hideInOutput(secrets: Secrets): void {
  hidden = secrets;
}

export function redact(text: string): string {
  return hidden?.redact(text) ?? text;
}

function send(channel: Channel, text: string): void {
  if (text !== "" && process[channel].isTTY) makeRoom?.(text);
  draw(channel, text);
}

/** For the live part of the screen, whose text is already free of secrets. */
export function draw(channel: Channel, text: string): void {
  const outlet = outletOf(channel);
  outlet.used = true;
  if (!outlet.broken) outlet.write(text);
}

export function hasPrinted(): boolean {
  return outlets.stdout?.used ?? false;
}

/** For text that has no control sequences but our own. */
export function write(channel: Channel, text: string): void {
  send(channel, redact(text));
}

/** A line of the result, to stdout. */
export function print(text: string): void {
  write("stdout", `${stripControls(text)}\n`);
}

/** A line for the person, to stderr. */
export function say(text: string): void {
  write("stderr", `${stripControls(text)}\n`);
}

/** One line of JSON. Secrets are taken out of its strings alone, so that it stays JSON. */
export function printJson(value: unknown, channel: Channel = "stdout"): void {
  const json = JSON.stringify(value, (_, inner) => (typeof inner === "string" ? redact(inner) : inner));
  // `JSON.stringify` leaves the 8-bit controls as they are, and a terminal would obey them.
  send(channel, `${json.replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`)}\n`);
}

/** Sends what other code prints, such as a plugin's `console.log`, to stderr. */
export function reserveStdout(): void {
  outletOf("stdout");
  outletOf("stderr");
  process.stdout.write = (...args: unknown[]): boolean => Reflect.apply(process.stderr.write, process.stderr, args);
}

/** Lets the live part of the screen clear itself before anything else is written, by us or by a plugin. */
export function beforeOtherWrites(listener: (text: string) => void): void {
  makeRoom = listener;
  outletOf("stderr");
  const { stderr } = process;
  const original = stderr.write.bind(stderr) as (...args: unknown[]) => boolean;
  stderr.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    if (stderr.isTTY && chunk.length > 0) listener(Buffer.from(chunk).toString());
    return original(chunk, ...rest);
  };
}

/** Exits as soon as the output has been taken, without waiting for sockets or timers that others left open. */
export async function exit(code: number): Promise<never> {
  const open = Object.values(outlets).filter((outlet) => !outlet.broken);
  await Promise.all(open.map((outlet) => new Promise<void>((done) => outlet.write("", done))));
  // A failed write reports its error a moment after its callback.
  await new Promise(setImmediate);
  process.exit(code || process.exitCode);
}
