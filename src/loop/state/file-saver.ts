import { type AttachedFile, isFile, type Message } from "../../core/messages.ts";
import { isWorthSaving, saveFile } from "../../store/attachments.ts";
import type { SavedOutputs } from "../../store/types.ts";

/** Moves the bytes of large files out of a session's new messages, before those are written. */
export class FileSaver {
  readonly #unsaved: AttachedFile[] = [];
  #saving: Promise<void> | undefined;

  /** The message to record. Its large files are copies, which `save` changes; the caller's may be used again. */
  adopt<Kind extends Message>(message: Kind): Kind {
    if (!message.content.some(isFile)) return message;
    const content = message.content.map((part) => {
      if (!isFile(part) || !isWorthSaving(part.file)) return part;
      const file = { ...part.file };
      this.#unsaved.push(file);
      return { ...part, file };
    });
    return { ...message, content };
  }

  /** Once there has been a file it always gives a promise, so that commits keep their order. */
  save(outputs: SavedOutputs): Promise<void> | undefined {
    for (const file of this.#unsaved.splice(0)) {
      this.#saving = Promise.resolve(this.#saving)
        .then(() => saveFile(outputs, file, Buffer.from(file.data ?? "", "base64")))
        .then((saved) => void Object.assign(file, saved))
        // The bytes then stay in the journal, which knows how to wait for a store that is full or away.
        .catch(() => {});
    }
    return this.#saving;
  }
}
