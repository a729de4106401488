// Text from models, tools and users. It only ever becomes text nodes: no HTML, no links, no remote images.
import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { codePointOf, splitHidden } from "../../../src/core/hidden.ts";
import { isObject } from "../../../src/core/json.ts";
import { headOf } from "../../../src/core/text.ts";
import { count } from "../format.ts";

const LONGEST_AT_FIRST = 20_000;

/** Every character in the order in which a program reads it, with the hidden ones spelt out. */
export function Exact({ text }: { text: string }): JSX.Element {
  return (
    <code class="exact">
      {splitHidden(text).map((part, i) => (i % 2 ? <mark key={i}>{codePointOf(part)}</mark> : part))}
    </code>
  );
}

export function fieldsOf(args: unknown): [name: string, text: string][] {
  const fields = Object.entries(isObject(args) ? args : { arguments: args });
  return fields.map(([name, value]) => [
    name,
    typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? ""),
  ]);
}

/** A call's arguments in full. */
export function Arguments({ args }: { args: unknown }): JSX.Element {
  const fields = fieldsOf(args);
  if (fields.length === 0) return <p class="faint">No arguments.</p>;
  return (
    <dl class="arguments">
      {fields.map(([name, text]) => (
        <div key={name}>
          <dt>
            <Exact text={name} />
          </dt>
          <dd class="block">
            <Exact text={text} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Clipped({ text, children }: { text: string; children(shown: string): JSX.Element }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  if (isWhole || text.length <= LONGEST_AT_FIRST) return children(text);
  return (
    <>
      {children(headOf(text, LONGEST_AT_FIRST))}
      <button type="button" class="button small" onClick={() => setWhole(true)}>
        Show all {count(text.length, "character")}
      </button>
    </>
  );
}

export function Output({ text }: { text: string }): JSX.Element {
  return <Clipped text={text}>{(shown) => <pre class="block">{shown}</pre>}</Clipped>;
}

/** As it was typed. */
export function Plain({ text }: { text: string }): JSX.Element {
  const draw = (shown: string): JSX.Element => (
    <p class="prose" dir="auto">
      {shown}
    </p>
  );
  return <Clipped text={text}>{draw}</Clipped>;
}

/** Its body is drawn only while it is open. */
export function Fold(props: { class: string; summary: ComponentChildren; children: ComponentChildren }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class={props.class} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{props.summary}</summary>
      {isOpen && <div class="fold-body">{props.children}</div>}
    </details>
  );
}
