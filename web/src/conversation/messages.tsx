import type { ComponentChildren, JSX } from "preact";
import { type Content, callsOf, isFile, type Message, textOf } from "../../../src/core/messages.ts";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import { Markdown } from "../parts/markdown.tsx";
import { Fold, Plain } from "../parts/text.tsx";
import { Call } from "./call.tsx";
import { Media } from "./media.tsx";

export function Messages({ session }: { session: SessionView }): JSX.Element {
  const { messages, offset } = session;
  const results = new Map(messages.flatMap((each) => (each.role === "toolResult" ? [[each.toolCallId, each]] : [])));
  const called = new Set(
    messages.flatMap((each) => (each.role === "assistant" ? callsOf(each).map(({ id }) => id) : [])),
  );

  function draw(message: Message): JSX.Element | undefined {
    if (message.role === "user") {
      return message.note ? <Note text={textOf(message.content)} /> : <Said content={message.content} />;
    }
    if (message.role === "toolResult") {
      const { toolCallId: id, toolName } = message;
      return called.has(id) ? undefined : <Call session={session} id={id} name={toolName} result={message} />;
    }
    const reasoning = message.content.flatMap((part) => (part.type === "reasoning" ? part.text : [])).join("\n\n");
    const text = textOf(message.content);
    return (
      <div class="reply">
        <span class="unseen">Model: </span>
        <Reasoning text={reasoning} />
        {text.trim() && <Markdown text={text} />}
        {callsOf(message).map(({ id, name, arguments: args }) => (
          <Call key={id} session={session} id={id} name={name} args={args} result={results.get(id)} />
        ))}
      </div>
    );
  }

  return (
    <ol class="messages" aria-label="Messages">
      {messages.map((message, i) => {
        const drawn = draw(message);
        return drawn && <li key={offset + i}>{drawn}</li>;
      })}
    </ol>
  );
}

/** With a `note`, it has not reached the model. */
export function Said(props: { content: Content; note?: string; children?: ComponentChildren }): JSX.Element {
  const { content, note, children } = props;
  return (
    <div class={note ? "said waiting" : "said"}>
      <span class="unseen">User: </span>
      <Plain text={textOf(content.filter((part) => !isFile(part)))} />
      <Media content={content} />
      {note && (
        <div class="actions">
          <span class="hint">{note}</span>
          {children}
        </div>
      )}
    </div>
  );
}

function Note({ text }: { text: string }): JSX.Element {
  return (
    <Fold class="aside" summary="Keelson's note to the model">
      <Plain text={text} />
    </Fold>
  );
}

export function Reasoning({ text }: { text: string }): JSX.Element | null {
  if (!text.trim()) return null;
  return (
    <Fold class="aside" summary="Reasoning">
      <Markdown text={text} />
    </Fold>
  );
}
