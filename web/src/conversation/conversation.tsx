import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { textContent, textOf } from "../../../src/core/messages.ts";
import type { SessionView } from "../../../src/http/routes/session-views.ts";
import type { Live } from "../data/live.ts";
import { awaitingApproval, isAtWork } from "../data/standing.ts";
import { Pager } from "../parts/pager.tsx";
import { Empty } from "../parts/states.tsx";
import { Approval } from "./approval.tsx";
import { Controls } from "./controls.tsx";
import { Messages, Said, type Unanswered } from "./messages.tsx";
import { Progress } from "./progress.tsx";

export const MESSAGES_SHOWN = 100;
/** A reader who is this near the end is kept there. */
const NEAR_END_PX = 48;

interface Props {
  session: SessionView;
  live: Live;
  onMove(offset: number | undefined): void;
  onChange(): void;
}

/** A message that the gateway has taken and the conversation does not hold yet. */
interface Sent {
  text: string;
  /** The session as it stood then. */
  seen: SessionView;
}

export function Conversation({ session, live, onMove, onChange }: Props): JSX.Element {
  const { messages, offset, total } = session;
  const isLatest = offset + messages.length === total;
  const scroller = useRef<HTMLElement>(null);
  const followsEnd = useRef(true);
  const lastTop = useRef(0);
  const [sent, setSent] = useState<Sent[]>([]);
  const waiting = sent.filter((each) => isStillWaiting(each, session));
  // Tokens redraw this component many times a second; the stored messages need not be compared each time.
  const stored = useMemo(
    () => <Messages messages={messages} offset={offset} unanswered={unansweredIn(session, isLatest)} />,
    [session],
  );

  useLayoutEffect(() => setSent((all) => all.filter((each) => isStillWaiting(each, session))), [session]);
  useLayoutEffect(keepAtEnd);
  // A phone's keyboard and a growing message box both shrink the log.
  useLayoutEffect(() => {
    const observer = new ResizeObserver(keepAtEnd);
    if (scroller.current) observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);

  function keepAtEnd(): void {
    if (followsEnd.current) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }

  function onScroll({ currentTarget: box }: { currentTarget: HTMLElement }): void {
    if (box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_END_PX) followsEnd.current = true;
    else if (box.scrollTop < lastTop.current) followsEnd.current = false;
    lastTop.current = box.scrollTop;
  }

  /** Going back lands at the foot of the page, and going on at its head, so the reading is unbroken. */
  function move(to: number | undefined): void {
    followsEnd.current = to === undefined || (to > 0 && to < offset);
    if (!followsEnd.current) scroller.current?.scrollTo(0, 0);
    onMove(to);
  }

  function onSent(text: string): void {
    setSent((all) => [...all, { text, seen: session }]);
    move(undefined);
    onChange();
  }

  return (
    <>
      <Pager page={session} size={MESSAGES_SHOWN} noun="messages" onMove={move} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <section class="log" ref={scroller} aria-label="Conversation" tabIndex={0} onScroll={onScroll}>
        <div class="column">
          {total === 0 && !isAtWork(session) && <Empty title="No messages yet" />}
          {stored}
          {isLatest && <Progress session={session} live={live} onChange={onChange} />}
          {awaitingApproval(session).map((call) => (
            <Approval key={call.callId + call.description} session={session} call={call} onChange={onChange} />
          ))}
          {waiting.map(({ text }, i) => (
            <Said key={i} content={textContent(text)} note="Waiting for its turn" />
          ))}
        </div>
      </section>
      <Controls session={session} onSent={onSent} onChange={onChange} />
    </>
  );
}

function isStillWaiting({ text, seen }: Sent, session: SessionView): boolean {
  const newer = session.messages.slice(Math.max(0, seen.total - session.offset));
  if (newer.some(({ role, content }) => role === "user" && textOf(content).includes(text.trim()))) return false;
  return session === seen || session.openRuns.length > 0;
}

function unansweredIn(session: SessionView, isLatest: boolean): Unanswered {
  if (!isLatest) return ["plain", "Result on the next page"];
  if (isAtWork(session)) return ["busy", "Running"];
  return session.status === "paused" ? ["warn", "Waiting"] : ["plain", "No result"];
}
