/** What an error body says, with every envelope taken off. Its size is bounded whatever the body's size. */
export interface Evidence {
  /** The innermost message, which is the provider's own. */
  message: string;
  /** Every message, without quotation marks and with links cut down to their host. */
  text: string;
  /** `text` in lower case. */
  words: string;
  /** Codes and types as spelt, innermost first. */
  codes: string[];
  /** An HTTP status that the body itself names. */
  status?: number;
  /** Other values, by key in lower case without separators: `n_ctx` is `nctx`. */
  fields: ReadonlyMap<string, string>;
}

interface Findings {
  messages: { text: string; depth: number }[];
  codes: { text: string; depth: number }[];
  fields: Map<string, string>;
  statuses: number[];
  valuesLeft: number;
}

const MAX_DEPTH = 24;
const MAX_VALUES = 600;
const MAX_ITEMS = 24;
const MAX_TEXT = 6000;
/** Enough for a page whose styles and inline pictures come before its words. */
const MAX_PAGE = 300_000;

const MESSAGE_KEY = /^(?:|.*(?:message|msg)|errors?|details?|raw|body|cause|description|errordescription|title|text)$/;
const CODE_KEY = /^(?:type|reason|name|status|finishreason|httpstatus|err(?:or)?type|.*code)$/;
/** Providers quote the request and the model's output back; what is said there is no evidence. */
const ECHO_KEY = /^(?:input|output|messages|request|prompt|instructions|tools|failedgeneration|flaggedinput|stack)$/;
const ECHOED_VALUE =
  /(['"](?:input|failed_generation|flagged_input|content)['"]: ?|input_value=)(?:'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?)/g;
/** One `key: value` of JSON that was cut short, or of a Python dictionary. */
const PAIR = /['"]([\w@-]{1,40})['"]\s?:\s?(?:"((?:[^"\\]|\\.)*)"?|'((?:[^'\\]|\\.)*)'?|(\d[\d.]*))/g;
/** What Bedrock and LiteLLM add to every error. It speaks of a model whatever the fault is. */
const BOILERPLATE = /The model returned the following errors: ?|(?:Received|Available) Model Group(?: Fallbacks)?=\S*/g;
const PAGE = /^[^{]*<(?:!doctype|html|head|body|\?xml|h1|title)\b/i;
const STATED_STATUS =
  /(?:^\W?|<(?=\d{3}>)|\b(?:https?(?:\/[\d.]+)?|status(?:[ _]?code)?|error(?: code)?|code|returned)[ :=(]{1,3})([45]\d\d)(?![\w-]|[.,]\d| tokens)/i;

export function unwrap(body: unknown): Evidence {
  const found: Findings = { messages: [], codes: [], fields: new Map(), statuses: [], valuesLeft: MAX_VALUES };
  try {
    visit(body, "", 0, found);
  } catch {
    // A getter or a proxy threw. What was read before that still counts.
  }
  const messages = innermostFirst(found.messages);
  const text = plain(clip(messages.join(" | ")));
  const stated = messages.flatMap((message) => STATED_STATUS.exec(message)?.[1] ?? []).map(Number);
  return {
    message: messages[0] ?? "",
    text,
    words: text.toLowerCase(),
    codes: innermostFirst(found.codes),
    status: tellingOf([...found.statuses.toReversed(), ...stated]),
    fields: found.fields,
  };
}

/** Spelling-proof form of a key or code: `RateLimit_Exceeded` is `ratelimitexceeded`. */
export const squash = (name: string): string => name.toLowerCase().replace(/[^a-z0-9]/g, "");

function visit(value: unknown, key: string, depth: number, found: Findings): void {
  if (depth > MAX_DEPTH || found.valuesLeft-- <= 0) return;
  if (typeof value === "string") visitText(value, key, depth, found);
  else if (typeof value === "number") visitText(String(value), key, depth, found);
  else if (Array.isArray(value)) for (const item of value.slice(0, MAX_ITEMS)) visit(item, key, depth, found);
  else if (ArrayBuffer.isView(value)) visitText(decode(value), key, depth, found);
  else if (typeof value === "object" && value !== null) visitObject(value as Record<string, unknown>, depth, found);
}

function visitObject(object: Record<string, unknown>, depth: number, found: Findings): void {
  // A pydantic complaint means nothing without its path.
  if (Array.isArray(object.loc) && typeof object.msg === "string") {
    const path = object.loc.slice(0, MAX_ITEMS).filter((step) => step !== "body");
    visit(`${path.join(".")}: ${object.msg}`, "message", depth + 1, found);
    return;
  }
  // An Error's own fields are not enumerable.
  for (const name of new Set(["message", "code", "name", "cause", ...Object.keys(object).slice(0, MAX_VALUES)])) {
    const key = squash(name.slice(0, 60));
    if (ECHO_KEY.test(key)) continue;
    if (object[name] !== undefined) visit(object[name], key || "_", depth + 1, found);
  }
}

function visitText(raw: string, key: string, depth: number, found: Findings): void {
  const text = raw.trim();
  if (!text) return;
  if (CODE_KEY.test(key) && /^[\w.:#/-]{1,100}$/.test(text)) {
    if (/^[45]\d\d$/.test(text)) found.statuses.push(Number(text));
    else found.codes.push({ text, depth });
  } else if (MESSAGE_KEY.test(key) || CODE_KEY.test(key) || key.endsWith("error")) {
    // A sentence in a code's place is a label, so it ranks below the message beside it.
    visitMessage(text, CODE_KEY.test(key) ? depth - 0.5 : depth, found);
  } else if (key === "param" && text.includes(" ")) {
    // Xiaomi explains in `param`, under the message "Param Incorrect".
    visitMessage(text, depth + 1, found);
  } else if (!found.fields.has(key)) found.fields.set(key, text.slice(0, 200));
}

function visitMessage(text: string, depth: number, found: Findings): void {
  if (PAGE.test(text.slice(0, 200))) {
    found.messages.push({ text: pageText(text), depth });
    return;
  }
  const json = embeddedJson(text);
  if (json) {
    if (/[^\s[\]]/.test(json.around)) found.messages.push({ text: clip(json.around), depth });
    visit(json.value, "", depth + 1, found);
    return;
  }
  const kept = clip(text).replace(ECHOED_VALUE, "$1''");
  found.messages.push({ text: kept, depth });
  if (/^[a-z]+(?:[_.A-Z][A-Za-z]+){1,8}$/.test(kept.slice(0, 40))) {
    found.codes.push({ text: kept.slice(0, 100), depth });
  }
  for (const [, name = "", double, single, number] of kept.matchAll(PAIR)) {
    const key = squash(name);
    if (!ECHO_KEY.test(key)) visit(unescaped(double ?? single ?? number ?? ""), key || "_", depth + 1, found);
  }
}

/** The JSON object that a text is or holds, and the words around it. */
function embeddedJson(text: string): { value: unknown; around: string } | undefined {
  const [open, close] = text.startsWith('"') ? ['"', '"'] : /^\[\s*\{/.test(text) ? ["[", "]"] : ["{", "}"];
  const start = text.indexOf(open);
  const end = text.lastIndexOf(close) + 1;
  if (start < 0 || end - start < 2) return undefined;
  // A sentence may begin with a quoted name.
  if (open === '"' && end < text.length) return undefined;
  // A quoted sample such as {"type":"enabled"} is part of its sentence, not an envelope.
  if (start > 0 && !/"(?:error|message|msg|detail|code)"/i.test(text.slice(start, start + MAX_TEXT))) return undefined;
  try {
    return { value: JSON.parse(text.slice(start, end)), around: `${text.slice(0, start)} ${text.slice(end)}`.trim() };
  } catch {
    return undefined;
  }
}

function pageText(page: string): string {
  const visible = page
    .slice(0, MAX_PAGE)
    .replace(/<(script|style|svg)\b[\s\S]*?(?:<\/\1>|$)/gi, " ")
    .replace(/<[^>]*>?|&#?\w{1,8};/g, " ");
  return clip(visible.replace(/\s+/g, " ").trim());
}

function decode(view: ArrayBufferView): string {
  const bytes = new Uint8Array(view.buffer, view.byteOffset, Math.min(view.byteLength, MAX_TEXT));
  try {
    return decodeURIComponent(Array.from(bytes, (byte) => `%${byte.toString(16).padStart(2, "0")}`).join(""));
  } catch {
    return String.fromCharCode(...bytes);
  }
}

const unescaped = (text: string): string =>
  text.replace(/\\(u[\da-f]{4}|.)/gi, (_, what: string) => {
    if (what.length > 1) return String.fromCharCode(Number.parseInt(what.slice(1), 16));
    return "nrt".includes(what) ? " " : what;
  });

/** Both ends, because a traceback gives its cause last. */
const clip = (text: string): string =>
  text.length <= MAX_TEXT ? text : `${text.slice(0, MAX_TEXT * 0.75)} ${text.slice(1 - MAX_TEXT * 0.25)}`;

const plain = (text: string): string =>
  unescaped(text)
    .replace(/https?:\/\/([\w.-]*)[^\s#"')]*/g, "$1")
    .replace(/[`'"‘’“”\\*]/g, "")
    .replace(/\s+/g, " ")
    .replace(BOILERPLATE, "");

/** Gateways add a 5xx of their own to the status that they pass on. */
const tellingOf = (statuses: number[]): number | undefined => statuses.find((status) => status < 500) ?? statuses[0];

const innermostFirst = (items: Findings["messages"]): string[] => [
  ...new Set(items.toSorted((a, b) => b.depth - a.depth).map((item) => item.text)),
];
