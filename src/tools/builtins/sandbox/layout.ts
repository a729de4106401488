// What a sandboxed command may see and change, as real paths.
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { isWithin } from "../../../core/paths.ts";
import type { Guards } from "../../../core/permissions.ts";
import { followLinks } from "../environment/files.ts";
import { gitControls } from "./git.ts";

export interface Layout {
  root: string;
  /** The root first. */
  writable: string[];
  /** What would run outside the sandbox later, if it were changed. Some may not exist. */
  readOnly: string[];
  hidden: string[];
  network: boolean;
}

/** Under the home folder. */
const CREDENTIALS = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".openclaw"],
  ...[".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".vault-token", ".gem/credentials"],
  ...[".cargo/credentials", ".cargo/credentials.toml", ".terraform.d/credentials.tfrc.json", ".m2/settings.xml"],
  ...[".cache/huggingface/token", ".local/share/keyrings", ".local/state/keelson", "Library/Keychains"],
];
/** Under the config folder. */
const CONFIGS = ["keelson", "gcloud", "gh", "glab-cli", "op", "rclone", "git/credentials"];

function usualSecrets(env: NodeJS.ProcessEnv): string[] {
  const home = homedir();
  const configFolders = [join(home, ".config"), env.XDG_CONFIG_HOME || []].flat();
  return [
    ...CREDENTIALS.map((name) => join(home, name)),
    ...configFolders.flatMap((folder) => CONFIGS.map((name) => join(folder, name))),
    env.XDG_STATE_HOME && join(env.XDG_STATE_HOME, "keelson"),
    ...[env.KEELSON_CONFIG, env.KEELSON_STATE_DIR, env.GOOGLE_APPLICATION_CREDENTIALS, env.KUBECONFIG],
  ].flatMap((path) => path || []);
}

export async function realPaths(paths: readonly string[]): Promise<string[]> {
  const found = await Promise.all(paths.map((path) => followLinks(path).catch(() => [])));
  return [...new Set(found.flat())];
}

export async function layoutOf(root: string, guards: Guards, secretPaths: readonly string[]): Promise<Layout> {
  const { writable: more = [], network = false } = typeof guards.sandbox === "object" ? guards.sandbox : {};
  const writable = await realPaths([root, ...more]);
  const hidden = await realPaths([...secretPaths, ...usualSecrets(process.env)]);
  if (writable.includes("/"))
    throw new Error("It would guard nothing with / as a folder to write in. Work in another folder.");
  if (hidden.includes(root)) {
    throw new Error(`The sandbox must hide ${root}, which is also the workspace. Work in another folder.`);
  }
  const controls = (await Promise.all(writable.map(gitControls))).flat();
  return { root, writable, hidden, network, readOnly: [...controls, ...(guards.plugins ?? []).filter(isAbsolute)] };
}

/** A writable folder inside a hidden one shows. */
export function isHidden({ hidden, writable }: Layout, path: string): boolean {
  const shows = (folder: string): boolean => writable.some((open) => isWithin(folder, open) && isWithin(open, path));
  return hidden.some((folder) => isWithin(folder, path) && !shows(folder));
}
