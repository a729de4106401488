import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../data/action.ts";
import { Warning } from "./states.tsx";

export interface Choice {
  label: string;
  tone?: "primary" | "danger";
  /** The dialog closes once this has succeeded. */
  act(fields: FormData): Promise<unknown>;
}

interface Props {
  title: string;
  /** Enter in a field takes the first. */
  choices: Choice[];
  onClose(): void;
  children: ComponentChildren;
}

/** A question that holds the page until it is answered. The browser keeps the focus in it, and gives that back. */
export function Dialog({ title, choices, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const { isBusy, error, perform } = useAction();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  function submit(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    const choice = choices[Number(event.submitter?.dataset.choice ?? 0)];
    void perform(async () => {
      await choice?.act(fields);
      dialog.current?.close();
    });
  }

  return (
    <dialog ref={dialog} class="card" aria-labelledby={id} onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        {children}
        <Warning error={error} />
        <div class="actions">
          <button type="button" class="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          {choices.map(({ label, tone = "" }, i) => (
            <button key={label} type="submit" class={`button ${tone}`} data-choice={i} aria-disabled={isBusy}>
              {label}
            </button>
          ))}
        </div>
      </form>
    </dialog>
  );
}
