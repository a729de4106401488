import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { Attachment } from "../data/api.ts";
import { short } from "../format.ts";
import { IconButton } from "../parts/icon.tsx";

/** Refuses what the gateway would, before it is read and sent. Base64 takes four bytes for three. */
export async function readAttachments(files: readonly File[], maxBodyBytes: number): Promise<Attachment[]> {
  const most = maxBodyBytes * 0.75;
  if (files.reduce((sum, { size }) => sum + size, 0) > most) {
    throw new Error(
      `The gateway takes files of ${short(most)} bytes in all. Remove one, or raise gateway.maxBodyBytes.`,
    );
  }
  return Promise.all(
    files.map(async (file) => ({ name: file.name, mimeType: file.type || undefined, data: await base64Of(file) })),
  );
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,?/, ""));
    reader.onerror = () => reject(new Error(`${file.name} could not be read. Attach it again.`));
    reader.readAsDataURL(file);
  });
}

interface Props {
  files: readonly File[];
  onChange(files: File[]): void;
}

export function AttachButton({ files, onChange }: Props): JSX.Element {
  const picker = useRef<HTMLInputElement>(null);
  function add({ currentTarget: input }: { currentTarget: HTMLInputElement }): void {
    onChange([...files, ...(input.files ?? [])]);
    input.value = "";
  }
  return (
    <>
      <input ref={picker} type="file" multiple hidden onChange={add} />
      <IconButton icon="clip" label="Attach a file" onClick={() => picker.current?.click()} />
    </>
  );
}

export function Attached({ files, onChange }: Props): JSX.Element | null {
  if (files.length === 0) return null;
  return (
    <ul class="attached" aria-label="Attached files">
      {files.map((file, i) => (
        <li key={i}>
          <bdi>{file.name}</bdi>
          <IconButton icon="close" label={`Remove ${file.name}`} onClick={() => onChange(files.toSpliced(i, 1))} />
        </li>
      ))}
    </ul>
  );
}
