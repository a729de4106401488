import { resolveConfig } from "../../config/resolve.ts";
import { KeelsonError, messageOf } from "../../core/errors.ts";
import type { Secrets } from "../../core/secrets.ts";
import type { Store } from "../../store/types.ts";
import { isWithin, writeConfigOnce } from "../destination.ts";
import type { Importing, ImportReport, Omission } from "../types.ts";
import { convertConfig } from "./config.ts";
import { importSessions } from "./sessions.ts";
import { locate, openSource } from "./source.ts";

export interface ImportOptions {
  from: string;
  configFile: string;
  store: Store;
  /** The store's folder, if it has one. */
  stateDir?: string;
  env: NodeJS.ProcessEnv;
  /** Gains every secret that is found. */
  secrets: Secrets;
}

/** Reads an OpenClaw folder without changing it, and writes only what is not there yet. */
export async function importOpenClaw({
  from,
  configFile,
  store,
  stateDir,
  env,
  secrets,
}: ImportOptions): Promise<ImportReport> {
  const { folder, configFile: theirConfig } = locate(from);
  for (const [flag, path] of Object.entries({ "--config": configFile, "--state-dir": stateDir })) {
    if (!path || !isWithin(folder, path)) continue;
    throw new KeelsonError(
      "usage",
      `${path} is inside ${folder}, which an import never changes. Pass another ${flag}.`,
    );
  }
  const omissions = new Map<string, Omission>();
  const warnings: string[] = [];
  const importing: Importing = {
    env,
    secrets,
    omit: (what, why) => void omissions.set(`${what} ${why}`, { what, why }),
    warn: (message) => void warnings.push(message),
  };

  const source = await openSource(importing, folder, theirConfig);
  const config = await convertConfig(source);
  const outcome = writeConfigOnce(configFile, `${JSON.stringify(config, null, 2)}\n`);
  if (outcome === "kept") {
    importing.omit("models, providers and keys", `${configFile} exists and differs. Name a new file with --config.`);
  } else {
    await resolveConfig(configFile, env).catch((error) => importing.warn(messageOf(error)));
  }
  const sessions = await importSessions(source, store);

  const { model, fallbacks = [], providers = {} } = config;
  const keys = Object.fromEntries(Object.entries(providers).map(([name, { keys = [] }]) => [name, keys.length]));
  const notCarried = [...omissions.values()];
  return {
    source: folder,
    config: { file: configFile, outcome, model, fallbacks, keys },
    sessions,
    notCarried,
    warnings,
  };
}
