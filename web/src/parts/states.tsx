// What stands in for data that is on its way, absent or out of reach.
import type { ComponentChildren, JSX } from "preact";
import { messageOf } from "../../../src/core/errors.ts";
import { Icon } from "./icon.tsx";

export function Loading({ what }: { what: string }): JSX.Element {
  return (
    <p class="state loading" role="status">
      Loading {what}…
    </p>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="state">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Problem({ title, error, onRetry }: { title: string; error: unknown; onRetry(): void }): JSX.Element {
  return (
    <div class="state" role="alert">
      <strong>{title}</strong>
      <p>{messageOf(error)}</p>
      <button type="button" class="button" onClick={onRetry}>
        Try again
      </button>
    </div>
  );
}

/** An error beside content that is still shown. Nothing without an error. */
export function Warning({ error, lead }: { error: unknown; lead?: string }): JSX.Element | null {
  if (!error) return null;
  return (
    <p class="warning" role="alert">
      <Icon name="failure" />
      <span>
        {lead && <strong>{lead} </strong>}
        {messageOf(error)}
      </span>
    </p>
  );
}
