import type { CallCheck } from "../types.ts";
import { type Change, checkChange, makeChange } from "./change.ts";
import { decoderFor, detectFormat, encodeText, PLAIN_TEXT, SAMPLE_BYTES, withLineEnds } from "./text-format.ts";
import type { Workspace } from "./workspace.ts";

export interface WriteArgs {
  path: string;
  content: string;
}

/** How much of the old content is looked at, for secrets and for a diff. */
const MOST_OLD_BYTES = 1024 * 1024;

export const check = (args: WriteArgs, workspace: Workspace): Promise<CallCheck | undefined> =>
  checkChange(changeOf(args, workspace), workspace);

export const execute = (args: WriteArgs, workspace: Workspace): Promise<string> =>
  makeChange(changeOf(args, workspace), workspace);

function changeOf({ path, content }: WriteArgs, { environment, context }: Workspace): Change {
  return {
    tool: "write",
    path,
    async plan({ kind, realPath, size }) {
      const old = kind === "missing" ? new Uint8Array() : await environment.read(realPath, 0, MOST_OLD_BYTES);
      const detected = detectFormat(old.subarray(0, SAMPLE_BYTES));
      const format = detected ?? PLAIN_TEXT;
      const before = decoderFor(format)(old);
      if (content.includes("[redacted]") && context.host.secrets.redact(before) !== before) {
        throw new Error(`${path} holds a secret that "[redacted]" would overwrite. Use edit on the other lines.`);
      }
      const after = format.lineEnd === "\n" ? content : withLineEnds(content, format.lineEnd);
      const bytes = encodeText(after, format) ?? Buffer.from(after);
      const report = `Wrote ${bytes.length} bytes to ${path}.`;
      return { bytes, before: detected && size <= MOST_OLD_BYTES ? before : undefined, after, report };
    },
  };
}
