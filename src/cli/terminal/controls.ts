// Text from models and tools must not move the cursor, retitle the window or write to the clipboard.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are the subject of this file

/** Every control but tab and line feed, and the overrides that show text backwards. */
const CONTROL = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e]/;

type State = "text" | "escape" | "parameters" | "intermediates" | "string";

/** By state, the first rule that matches a character gives the next state. With none, it is read as text. */
const TRANSITIONS: Record<State, [RegExp, State][]> = {
  text: [
    [/\x1b/, "escape"],
    [/\x9b/, "parameters"],
    [/[\x90\x98\x9d-\x9f]/, "string"],
  ],
  escape: [
    [/\[/, "parameters"],
    [/[\]PX^_]/, "string"],
    [/[ -/]/, "intermediates"],
    [/[0-~]/, "text"],
  ],
  parameters: [
    [/[ -?]/, "parameters"],
    [/[@-~]/, "text"],
  ],
  intermediates: [
    [/[ -/]/, "intermediates"],
    [/[0-~]/, "text"],
  ],
  // A line feed ends it too, so that one which is never closed cannot swallow the answer.
  string: [[/[^\x07\x1b\x9c\n]/, "string"]],
};

/** Strips control sequences from text that comes in pieces, wherever the pieces are cut. */
export class ControlFilter {
  #state: State = "text";
  #halfCharacter = "";

  push(piece: string): string {
    let text = this.#halfCharacter + piece;
    this.#halfCharacter = /[\ud800-\udbff]/.exec(text.slice(-1))?.[0] ?? "";
    if (this.#halfCharacter) text = text.slice(0, -1);
    if (this.#state === "text" && !CONTROL.test(text)) return text;
    let clean = "";
    for (const char of text) {
      const matches = ([pattern]: [RegExp, State]): boolean => pattern.test(char);
      const rule = TRANSITIONS[this.#state].find(matches) ?? TRANSITIONS.text.find(matches);
      this.#state = rule?.[1] ?? "text";
      if (!rule && !CONTROL.test(char)) clean += char;
    }
    return clean;
  }
}

export function stripControls(text: string): string {
  return new ControlFilter().push(text);
}
