import type { JSX } from "preact";
import {
  type AssistantMessage,
  type Content,
  callsOf,
  type Message,
  type ToolCallPart,
  type ToolResultMessage,
  textOf,
} from "../../../src/core/messages.ts";
import { gistOf, oneLine } from "../format.ts";
import { Icon } from "../parts/icon.tsx";
import { Badge, type Tone } from "../parts/status.tsx";
import { Arguments, Exact, Fold, Output, Prose } from "../parts/text.tsx";

/** What to say of a call whose result is not in view. */
export type Unanswered = [tone: Tone, words: string];

interface Props {
  messages: Message[];
  offset: number;
  unanswered: Unanswered;
}

export function Messages({ messages, offset, unanswered }: Props): JSX.Element {
  const results = new Map(messages.flatMap((each) => (each.role === "toolResult" ? [[each.toolCallId, each]] : [])));
  const called = new Set(
    messages.flatMap((each) => (each.role === "assistant" ? callsOf(each).map(({ id }) => id) : [])),
  );

  function draw(message: Message): JSX.Element | undefined {
    if (message.role === "assistant") {
      return <Reply content={message.content} results={results} unanswered={unanswered} />;
    }
    if (message.role === "user") {
      return message.note ? <Note text={textOf(message.content)} /> : <Said content={message.content} />;
    }
    return called.has(message.toolCallId) ? undefined : (
      <Call name={message.toolName} result={message} unanswered={unanswered} />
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

export function Said({ content, note }: { content: Content; note?: string }): JSX.Element {
  return (
    <div class={note ? "said waiting" : "said"}>
      <span class="unseen">You: </span>
      <Prose text={textOf(content)} />
      <Images content={content} />
      {note && <span class="hint">{note}</span>}
    </div>
  );
}

function Note({ text }: { text: string }): JSX.Element {
  return (
    <Fold class="aside" summary="Keelson's note to the model">
      <Prose text={text} />
    </Fold>
  );
}

export function Reasoning({ text }: { text: string }): JSX.Element | null {
  if (!text.trim()) return null;
  return (
    <Fold class="aside" summary="Reasoning">
      <Prose text={text} />
    </Fold>
  );
}

interface ReplyProps {
  content: AssistantMessage["content"];
  results: Map<string, ToolResultMessage>;
  unanswered: Unanswered;
}

function Reply({ content, results, unanswered }: ReplyProps): JSX.Element {
  const reasoning = content.flatMap((part) => (part.type === "reasoning" ? part.text : [])).join("\n\n");
  const text = textOf(content);
  return (
    <div class="reply">
      <span class="unseen">Model: </span>
      <Reasoning text={reasoning} />
      {text.trim() && <Prose text={text} />}
      {callsOf({ role: "assistant", content }).map(({ id, name, arguments: args }) => (
        <Call key={id} name={name} args={args} result={results.get(id)} unanswered={unanswered} />
      ))}
    </div>
  );
}

interface CallProps {
  name: string;
  /** Absent when the call is on an earlier page. */
  args?: ToolCallPart["arguments"];
  result?: ToolResultMessage;
  unanswered: Unanswered;
}

function Call({ name, args, result, unanswered }: CallProps): JSX.Element {
  const [tone, words]: Unanswered = !result ? unanswered : result.isError ? ["bad", "Error"] : ["good", "Done"];
  const output = result ? textOf(result.content) : "";
  const summary = (
    <>
      <Icon name="tool" />
      <span class="call-line">
        <strong>{name}</strong> {args && <Exact text={gistOf(args)} />}
      </span>
      <Badge tone={tone}>{words}</Badge>
      {output && <samp>{oneLine(output)}</samp>}
    </>
  );
  return (
    <Fold class="call" summary={summary}>
      {args && <Arguments args={args} />}
      {result && <span class="hint">{output ? "Result" : "The result has no text."}</span>}
      {output && <Output text={output} />}
      {result && <Images content={result.content} />}
    </Fold>
  );
}

/** An image at an address is named and never fetched. */
function Images({ content }: { content: Content }): JSX.Element {
  const images = content.filter((part) => part.type === "image");
  return (
    <>
      {images.map((image, i) =>
        "url" in image ? (
          <p key={i} class="hint">
            Image at {oneLine(image.url)}
          </p>
        ) : (
          <img
            key={i}
            class="attachment"
            alt={`Attachment ${i + 1}`}
            src={`data:${image.mimeType};base64,${image.data}`}
          />
        ),
      )}
    </>
  );
}
