// The sandbox on macOS. Only the profile writer of the package is used: its manager starts proxies for the whole process.
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { SHELL } from "../environment/command.ts";
import { type Layout, realPaths } from "./layout.ts";
import type { Confined } from "./types.ts";

const DEVICES = ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty", "/dev/fd"];

export async function confine(script: string, layout: Layout, temporary: string): Promise<Confined> {
  const wrapped = wrapCommandWithSandboxMacOS({
    // Passed by name, because the package's quoting changes a "!".
    command: 'export TMPDIR="$KEELSON_TMP"; eval "unset KEELSON_TMP KEELSON_INNER; $KEELSON_INNER"',
    binShell: SHELL,
    needsNetworkRestriction: !layout.network,
    readConfig: { denyOnly: layout.hidden },
    writeConfig: {
      allowOnly: [...layout.writable, temporary, ...DEVICES],
      denyWithinAllow: [...(await realPaths(layout.readOnly)), ...layout.hidden],
    },
  });
  const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
  return { script: `KEELSON_TMP=${quoted(temporary)} KEELSON_INNER=${quoted(script)} exec ${wrapped}` };
}
