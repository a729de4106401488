// Markdown as lines for a terminal. The text must already be free of control sequences.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type Colour, hasColour, style } from "../colour.ts";
import { table } from "../table.ts";
import { widthOf, wrapWords } from "../width.ts";

/** The lexer's time can grow faster than the text, and it runs for each frame. */
const LONGEST_LEXED = 20_000;
const NARROWEST = 10;

export interface Block {
  /** How much of the text it stands for. */
  length: number;
  lines: string[];
}

const styled = (colour: Colour, text: string): string => style(colour, text, "stdout");

export function markdownBlocks(text: string, columns: number): Block[] {
  const blocks: Block[] = [];
  try {
    const tokens = text.length > LONGEST_LEXED ? [] : Lexer.lex(text);
    for (const token of tokens) blocks.push({ length: token.raw.length, lines: blockLines(token, columns) });
  } catch {
    // Nesting that is too deep for it is shown as written.
  }
  const isWhole = blocks.reduce((sum, { length }) => sum + length, 0) === text.length;
  return isWhole ? blocks : [{ length: text.length, lines: text.split("\n") }];
}

function blockLines(given: Token, columns: number): string[] {
  const token = given as MarkedToken;
  switch (token.type) {
    case "space":
      return [""];
    case "heading":
      return wrapWords(styled("bold", `${"#".repeat(token.depth)} ${inline(token.tokens)}`), columns).concat(
        token.raw.endsWith("\n\n") ? [""] : [],
      );
    case "paragraph":
    case "text":
      return wrapWords(inline(token.tokens ?? [token]), columns);
    case "code":
      // Not wrapped, so that it can be copied.
      return token.text.split("\n").map((line) => (hasColour("stdout") ? styled("cyan", line) : `    ${line}`));
    case "blockquote":
      return indented(token.tokens, columns, styled("dim", "│ "), styled("dim", "│ "));
    case "list":
      return token.items.flatMap((item, index) => {
        const mark = `${token.ordered ? `${Number(token.start) + index}.` : "•"} ${item.task ? `[${item.checked ? "x" : " "}] ` : ""}`;
        return indented(item.tokens, columns, mark, " ".repeat(mark.length));
      });
    case "table":
      return tableLines(token, columns).concat(token.raw.endsWith("\n\n") ? [""] : []);
    case "hr":
      return [styled("dim", "─".repeat(Math.min(columns, 40)))];
    case "checkbox":
      return [];
    default:
      return token.raw.replace(/\n$/, "").split("\n");
  }
}

function indented(tokens: Token[], columns: number, first: string, rest: string): string[] {
  const lines = tokens.flatMap((token) => blockLines(token, Math.max(NARROWEST, columns - widthOf(first))));
  return (lines.length > 0 ? lines : [""]).map((line, index) => (index === 0 ? first : rest) + line);
}

/** A table that is too wide becomes a record for each row. */
function tableLines({ header, rows }: Tokens.Table, columns: number): string[] {
  const names = header.map(({ tokens }) => styled("bold", inline(tokens)));
  const cells = rows.map((row) => row.map(({ tokens }) => inline(tokens)));
  const lines = table([names, ...cells], widthOf).split("\n");
  if (cells.length === 0 || lines.every((line) => widthOf(line) <= columns)) return lines;
  const records = cells.map((row) => row.flatMap((cell, index) => wrapWords(`${names[index]}: ${cell}`, columns)));
  return records.flatMap((record, index) => (index > 0 ? ["", ...record] : record));
}

function inline(tokens: Token[]): string {
  return (tokens as MarkedToken[]).map(inlineText).join("");
}

function inlineText(token: MarkedToken): string {
  switch (token.type) {
    case "strong":
    case "em":
      // `__init__.py` is a name.
      if (token.raw.startsWith("__") || !hasColour("stdout")) return token.raw;
      return styled(token.type === "em" ? "italic" : "bold", inline(token.tokens));
    case "del":
      return token.raw.startsWith("~~") && hasColour("stdout") ? styled("struck", inline(token.tokens)) : token.raw;
    case "codespan":
      return hasColour("stdout") ? styled("cyan", token.text) : token.raw;
    case "link":
    case "image":
      // The address always shows, so that the words cannot lie about it.
      return token.href.endsWith(token.text)
        ? token.href
        : `${inline(token.tokens)} ${styled("dim", `(${token.href})`)}`;
    case "br":
      return "\n";
    case "escape":
      return token.text;
    case "checkbox":
      return "";
    default:
      return token.raw;
  }
}
