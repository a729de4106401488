import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { SessionView } from "../../../src/http/routes/view-types.ts";
import type { Live } from "../data/live.ts";
import { linkTo } from "../data/place.ts";
import { isAtWork, pausedRunOf } from "../data/standing.ts";
import { Pager } from "../parts/pager.tsx";
import { Empty, Warning } from "../parts/states.tsx";
import type { Answered } from "../waits/answering.ts";
import { Pause } from "../waits/pause.tsx";
import { focusMessageBox } from "./composer.tsx";
import { Controls } from "./controls.tsx";
import { Messages } from "./messages.tsx";
import { Progress } from "./progress.tsx";
import { Queue } from "./queue.tsx";

export const MESSAGES_SHOWN = 100;
/** A reader who is this near the end is kept there. */
const NEAR_END_PX = 48;

interface Props {
  session: SessionView;
  live: Live;
  onMove(offset: number | undefined): void;
  onChange(): void;
}

export function Conversation({ session, live, onMove, onChange }: Props): JSX.Element {
  const { messages, offset, total, parent } = session;
  const isLatest = offset + messages.length === total;
  const scroller = useRef<HTMLElement>(null);
  const followsEnd = useRef(true);
  const lastTop = useRef(0);
  const [refusal, setRefusal] = useState<unknown>();
  const paused = pausedRunOf(session);
  // Tokens redraw this component many times a second; the stored messages need not be compared each time.
  const stored = useMemo(() => <Messages session={session} />, [session]);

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

  function onSent(): void {
    setRefusal(undefined);
    move(undefined);
    onChange();
  }

  function onAnswer(how: Answered): void {
    setRefusal(how.refusal);
    focusMessageBox();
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
          {paused && !parent && <Pause run={paused} onAnswer={onAnswer} />}
          <Warning error={refusal} lead="Too late." />
          <Queue session={session} onChange={onChange} />
        </div>
      </section>
      {parent ? (
        <p class="dock hint">
          <span>
            This is a child agent's session. It is steered, approved and resumed through{" "}
            <a href={linkTo({ session: parent })}>its parent</a>.
          </span>
        </p>
      ) : (
        <Controls session={session} onSent={onSent} onChange={onChange} />
      )}
    </>
  );
}
