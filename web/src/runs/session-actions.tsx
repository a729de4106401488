import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useApi } from "../data/api.ts";
import { useCaller } from "../data/caller.ts";
import { Dialog } from "../parts/dialog.tsx";
import { IconButton } from "../parts/icon.tsx";

/** The browser may still be reading the file when the click returns. */
const DOWNLOAD_MS = 60_000;

interface Props {
  sessionId: string;
  title: string;
  onDeleted(): void;
  onError(error: unknown): void;
}

/** Export and delete. */
export function SessionActions({ sessionId, title, onDeleted, onError }: Props): JSX.Element {
  const api = useApi();
  const caller = useCaller();
  const [isAsking, setAsking] = useState(false);

  async function download(): Promise<void> {
    const href = URL.createObjectURL(await api.exportSession(sessionId));
    const download = `${sessionId.replace(/[^\w-]+/g, "_")}.json`;
    Object.assign(document.createElement("a"), { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
  }

  return (
    <span class="session-actions">
      <IconButton icon="download" label="Export session" onClick={() => void download().catch(onError)} />
      {caller.may("admin") && <IconButton icon="bin" label="Delete session" onClick={() => setAsking(true)} />}
      {isAsking && (
        <Dialog
          title="Delete this session?"
          choices={[{ label: "Delete", tone: "danger", act: () => api.deleteSession(sessionId).then(onDeleted) }]}
          onClose={() => setAsking(false)}
        >
          <p>
            <q dir="auto">{title || sessionId}</q> goes for good, with all of its runs and the sessions of its child
            agents. What it spent stays on the bill.
          </p>
        </Dialog>
      )}
    </span>
  );
}
