import type { JSX } from "preact";
import { Composer } from "../conversation/composer.tsx";
import { type NewMessage, useApi } from "../data/api.ts";
import { linkTo } from "../data/place.ts";
import { PageHeader } from "../parts/header.tsx";

export function NewSession({ takesFocus }: { takesFocus: boolean }): JSX.Element {
  const api = useApi();

  async function start(message: NewMessage, key: string): Promise<void> {
    const { sessionId } = await api.send(message, key);
    location.hash = linkTo({ session: sessionId });
  }

  return (
    <>
      <PageHeader title="New session" />
      <div class="welcome">
        <img src="icon.svg" alt="" width={48} height={48} />
        <h2>What is the job?</h2>
        <p class="faint">The run goes on if you close this page. Its timeline shows every attempt, wait and tool.</p>
        <Composer
          sessionId=""
          ways={[{ label: "Send", send: start }]}
          placeholder="Describe the job"
          takesFocus={takesFocus}
        />
      </div>
    </>
  );
}
