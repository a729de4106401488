import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../data/action.ts";
import { isTouchScreen } from "../parts/device.ts";
import { Icon } from "../parts/icon.tsx";
import { Warning } from "../parts/states.tsx";

const MESSAGE_BOX = "message-box";

/** Not on a touch screen, where it would bring up the keyboard. */
export function focusMessageBox(): void {
  if (!isTouchScreen()) document.getElementById(MESSAGE_BOX)?.focus();
}

/** One thing to do with the text. `key` stays the same when the same text is sent again after an error. */
export interface Way {
  label: string;
  send(text: string, key: string): Promise<void>;
}

interface Props {
  sessionId: string;
  /** Enter takes the first. */
  ways: [Way, ...Way[]];
  placeholder: string;
  hint?: string;
  takesFocus?: boolean;
  /** More buttons. */
  children?: ComponentChildren;
}

/** Unsent text, by session, so that a look at another page does not lose it. */
const unsent = new Map<string, string>();

/** `crypto.randomUUID` is missing on a page served without TLS. */
const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function Composer({ sessionId, ways, placeholder, hint, takesFocus, children }: Props): JSX.Element {
  const [text, setText] = useState(unsent.get(sessionId) ?? "");
  const box = useRef<HTMLTextAreaElement>(null);
  const key = useRef(newKey());
  const { isBusy, error, perform } = useAction();
  const [main, ...others] = ways;
  const isOff = isBusy || !text.trim();
  useLayoutEffect(() => void (takesFocus && box.current?.focus()), [takesFocus]);

  function edit(value: string): void {
    key.current = newKey();
    unsent.set(sessionId, value);
    setText(value);
  }

  function send(way: Way): void {
    const sent = unsent.get(sessionId) ?? "";
    if (!sent.trim()) return;
    box.current?.focus();
    void perform(async () => {
      await way.send(sent, key.current);
      // What was typed in the meantime stays.
      const now = unsent.get(sessionId) ?? "";
      edit(now.startsWith(sent) ? now.slice(sent.length) : now);
    });
  }

  function onKeyDown(event: KeyboardEvent): void {
    // A phone's keyboard has no Shift+Enter, so there Enter is a new line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || isTouchScreen()) return;
    event.preventDefault();
    send(main);
  }

  return (
    <div class="composer">
      <Warning error={error} lead="Not sent." />
      <div class="composer-box">
        <textarea
          id={MESSAGE_BOX}
          ref={box}
          dir="auto"
          rows={1}
          aria-label="Message"
          aria-describedby="message-hint"
          placeholder={placeholder}
          value={text}
          onInput={(event) => edit(event.currentTarget.value)}
          onKeyDown={onKeyDown}
        />
        <div class="composer-actions">
          <span id="message-hint" class={hint ? "hint" : "hint of-keys"}>
            {hint ?? "Enter sends. Shift+Enter starts a new line."}
          </span>
          {children}
          {others.map((way) => (
            <button key={way.label} type="button" class="button" aria-disabled={isOff} onClick={() => send(way)}>
              {way.label}
            </button>
          ))}
          <button type="button" class="button primary" aria-disabled={isOff} onClick={() => send(main)}>
            <Icon name="send" /> {main.label}
          </button>
        </div>
      </div>
    </div>
  );
}
