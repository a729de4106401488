// A call's arguments, with each `oldText` and `newText` as a diff. No line of either is left out.
import { diffLines } from "diff";
import { Fragment, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { isObject, type JsonObject } from "../../../src/core/json.ts";
import { Arguments, Exact } from "../parts/text.tsx";

/** Texts that differ in more lines are shown one after the other. */
const MOST_CHANGED_LINES = 1000;

type Edit = JsonObject & { oldText: string; newText: string };

const isEdit = (value: unknown): value is Edit =>
  isObject(value) && typeof value.oldText === "string" && typeof value.newText === "string";

export function CallArguments({ args }: { args: unknown }): JSX.Element {
  if (isEdit(args)) {
    const { oldText, newText, ...rest } = args;
    return (
      <>
        {Object.keys(rest).length > 0 && <CallArguments args={rest} />}
        <Diff before={oldText} after={newText} />
      </>
    );
  }
  const { edits, ...rest } = isObject(args) ? args : ({} as JsonObject);
  if (!Array.isArray(edits) || edits.length === 0 || !edits.every(isEdit)) return <Arguments args={args} />;
  return (
    <>
      <Arguments args={rest} />
      {edits.map((edit, i) => (
        <Fragment key={i}>
          <CallArguments args={edit} />
        </Fragment>
      ))}
    </>
  );
}

function Diff({ before, after }: { before: string; after: string }): JSX.Element {
  const parts = useMemo(
    () =>
      diffLines(before, after, { maxEditLength: MOST_CHANGED_LINES }) ?? [
        { value: before, removed: true, added: false },
        { value: after, removed: false, added: true },
      ],
    [before, after],
  );
  return (
    <div class="block diff">
      {parts.flatMap(({ value, added, removed }, part) => {
        const Line = added ? "ins" : removed ? "del" : "span";
        return value
          .replace(/\n$/, "")
          .split("\n")
          .map((line, i) => (
            <Line key={`${part} ${i}`}>
              <Exact text={line} />
            </Line>
          ));
      })}
    </div>
  );
}
