import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../data/action.ts";
import { ApiError, type NewMessage, newKey } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { draftFiles, draftOf } from "../data/remembered.ts";
import { isTouchScreen } from "../parts/device.ts";
import { Icon } from "../parts/icon.tsx";
import { Warning } from "../parts/states.tsx";
import { AttachButton, Attached, readAttachments } from "./attachments.tsx";

const MESSAGE_BOX = "message-box";

/** Not on a touch screen, where it would bring up the keyboard. */
export function focusMessageBox(): void {
  if (!isTouchScreen()) document.getElementById(MESSAGE_BOX)?.focus();
}

/** One thing to do with a message. `key` stays the same when the same message is sent again after an error. */
export interface Way {
  label: string;
  /** It cannot carry files, so it is not offered with them. */
  isTextOnly?: boolean;
  send(message: NewMessage, key: string): Promise<void>;
}

interface Props {
  sessionId: string;
  /** Enter takes the first. */
  ways: Way[];
  /** That of the session's last run. */
  agent?: string;
  placeholder: string;
  hint?: string;
  takesFocus?: boolean;
  /** More buttons. */
  children?: ComponentChildren;
}

export function Composer(props: Props): JSX.Element {
  const { sessionId, ways, placeholder, hint, takesFocus, children } = props;
  const { agents, needsAgent, maxBodyBytes } = useCaller();
  const draft = draftOf(sessionId);
  const [text, setText] = useState(() => draft.read() ?? "");
  const [files, setFiles] = useState(draftFiles.get(sessionId) ?? []);
  const [chosenAgent, setAgent] = useState<string>();
  const agent = chosenAgent ?? agents.find((name) => name === props.agent) ?? (needsAgent ? agents[0] : "");
  const box = useRef<HTMLTextAreaElement>(null);
  /** `unanswered` may have arrived, so only the same request can safely be made again. */
  const attempt = useRef<{ key: string; unanswered?: Way }>({ key: newKey() });
  const { isBusy, error, perform } = useAction();
  const offered = ways.filter(({ isTextOnly }) => !isTextOnly || files.length === 0);
  const isOff = isBusy || !text.trim();
  useLayoutEffect(() => void (takesFocus && box.current?.focus()), [takesFocus]);

  function edit(value: string): void {
    attempt.current = { key: newKey() };
    draft.write(value);
    setText(value);
  }

  function attach(chosen: File[]): void {
    attempt.current = { key: newKey() };
    draftFiles.set(sessionId, chosen);
    setFiles(chosen);
  }

  function send(asked: Way | undefined): void {
    const { current } = attempt;
    const [prompt, way] = [box.current?.value ?? "", current.unanswered ?? asked];
    if (!prompt.trim() || !way) return;
    box.current?.focus();
    void perform(async () => {
      const read = files.length > 0 ? await readAttachments(files, maxBodyBytes) : undefined;
      await way.send({ prompt, agent: agent || undefined, files: read }, current.key).catch((why: unknown) => {
        current.unanswered = why instanceof ApiError && (why.status === 0 || why.status > 500) ? way : undefined;
        throw why;
      });
      // What was typed in the meantime stays.
      const now = box.current?.value ?? prompt;
      edit(now.startsWith(prompt) ? now.slice(prompt.length) : now);
      attach([]);
    });
  }

  function onKeyDown(event: KeyboardEvent): void {
    // A phone's keyboard has no Shift+Enter, so there Enter is a new line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || isTouchScreen()) return;
    event.preventDefault();
    send(offered[0]);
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
        <Attached files={files} onChange={attach} />
        <div class="actions">
          <span class="composer-options">
            <AttachButton files={files} onChange={attach} />
            {agents.length > 0 && (
              <select aria-label="Agent" value={agent} onChange={(event) => setAgent(event.currentTarget.value)}>
                {!needsAgent && <option value="">No agent</option>}
                {agents.map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            )}
          </span>
          {children}
          {offered.toReversed().map((way) => (
            <button
              key={way.label}
              type="button"
              class={way === offered[0] ? "button primary" : "button"}
              aria-disabled={isOff}
              onClick={() => send(way)}
            >
              {way === offered[0] && <Icon name="send" />} {way.label}
            </button>
          ))}
        </div>
      </div>
      <p id="message-hint" class={hint ? "hint" : "hint of-keys"}>
        {hint ?? "Enter sends. Shift+Enter starts a new line."}
      </p>
    </div>
  );
}
