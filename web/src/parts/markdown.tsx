// A model's Markdown. The library only reads it: each piece becomes an element from this file or a text node, so there
// is no HTML, no link and nothing to load.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h, type JSX } from "preact";
import { useMemo } from "preact/hooks";

/** Reading more than this would hold up the page, so it is shown as it was written. */
const MOST = { chars: 300_000, marksInParagraph: 2000 };
const LOOK_BACK_CHARS = 80;
/** Markdown would take the last backslash of `C:\logs\*.txt` for an escape. */
const IN_WINDOWS_PATH = /(\b[A-Z]:|\\[^\s\\]*[\p{L}\p{N}])$/u;
const IN_WORD = /[\p{L}\p{N})\]]$/u;
/** Scripts that put no spaces around an emphasis. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{sc=Thai}]$/u;

class BoundedLexer extends Lexer {
  override inlineTokens(text: string, tokens: Token[] = []): Token[] {
    if (text.split(/[*_~`[<]/).length <= MOST.marksInParagraph) return super.inlineTokens(text, tokens);
    tokens.push({ type: "text", raw: text, text });
    return tokens;
  }
}

export function Markdown({ text }: { text: string }): JSX.Element {
  return <div class="prose">{useMemo(() => drawText(text), [text])}</div>;
}

function drawText(text: string): ComponentChildren {
  try {
    if (text.length <= MOST.chars) return draw(new BoundedLexer({ gfm: true }).lex(text));
  } catch {
    // It is nested too deeply.
  }
  return <p dir="auto">{text}</p>;
}

function draw(tokens: Token[] = []): ComponentChildren {
  return (tokens as MarkedToken[]).map((token, i) =>
    drawToken(token, tokens[i - 1]?.raw.slice(-LOOK_BACK_CHARS) ?? ""),
  );
}

function drawToken(token: MarkedToken, before: string): ComponentChildren {
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p dir="auto">{draw(token.tokens)}</p>;
    case "heading":
      // The page has the first two levels.
      return h(`h${Math.min(6, token.depth + 2)}`, { dir: "auto" }, draw(token.tokens));
    case "code":
      return <pre class="block">{token.text}</pre>;
    case "blockquote":
      return <blockquote>{draw(token.tokens)}</blockquote>;
    case "list": {
      const items = token.items.map((item, i) => <li key={i}>{draw(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return hasExtraCells(token) ? <pre>{token.raw.trimEnd()}</pre> : <Table table={token} />;
    case "hr":
      return <hr />;
    case "br":
      return "\n";
    case "strong":
    case "em":
    case "del":
      return isNotEmphasis(token.raw, before) ? token.raw : h(token.type, null, draw(token.tokens));
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
    case "image":
      if (token.text === token.href || !token.raw.includes("[")) return token.text;
      return [token.type === "link" ? draw(token.tokens) : `Image: ${token.text}`, ` (${token.href})`];
    case "text":
      return token.tokens ? draw(token.tokens) : token.raw;
    case "escape":
      return IN_WINDOWS_PATH.test(before) ? token.raw : token.text;
    case "html":
      return token.block ? <p dir="auto">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return token.raw;
  }
}

/** Markdown would drop the marks of `2**3 + 4**5`, `__init__`, `src/*.ts, lib/*.ts` and `~5~`. */
function isNotEmphasis(raw: string, before: string): boolean {
  const isInWord = IN_WORD.test(before) && !UNSPACED.test(before);
  return isInWord || /[/.]$/.test(before) || /^(__\w+__$|~[^~])/.test(raw);
}

/** Markdown would drop the cells that have no heading, as after the bar in `string | null`. */
function hasExtraCells({ raw, header }: Tokens.Table): boolean {
  const cellsIn = (line: string): number =>
    line
      .trim()
      .replace(/\\./g, "")
      .replace(/^\||\|$/g, "")
      .split("|").length;
  return raw.split("\n").some((line) => cellsIn(line) > header.length);
}

function Table({ table: { header, rows } }: { table: Tokens.Table }): JSX.Element {
  const cells = (tag: "th" | "td", row: Tokens.TableCell[]): ComponentChildren =>
    row.map(({ tokens, align }) => h(tag, { style: { textAlign: align } }, draw(tokens)));
  return (
    <div class="scrolls">
      <table>
        <thead>
          <tr>{cells("th", header)}</tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={i}>{cells("td", row)}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
