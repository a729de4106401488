import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Warning } from "../parts/states.tsx";

export function SignIn({ wasRefused, onToken }: { wasRefused: boolean; onToken(token: string): void }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);

  function submit(event: Event): void {
    event.preventDefault();
    onToken(field.current?.value ?? "");
  }

  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <img src="icon.svg" alt="" width={44} height={44} />
        <h1>Sign in to Keelson</h1>
        <p id="token-help" class="faint">
          The token is <code>$KEELSON_TOKEN</code>, or the file <code>token</code> in the gateway's state folder. This
          tab keeps it until you close it.
        </p>
        <label for="token">Gateway token</label>
        <input id="token" ref={field} type="password" autocomplete="off" aria-describedby="token-help" required />
        <Warning error={wasRefused && "That is not this gateway's token."} />
        <button type="submit" class="button primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
