// The API keys in OpenClaw's auth profiles.
import { join } from "node:path";
import { readConfigFile } from "../../config/file.ts";
import { type JsonObject, parseJson } from "../../core/json.ts";
import { listAt, objectAt, positiveAt, valueAt, wordAt } from "../fields.ts";
import { readTable } from "../sqlite/table.ts";
import { readOptional, type Source } from "./source.ts";
import { secretOf } from "./values.ts";

export interface Profile {
  id: string;
  provider: string;
  /** Absent when it cannot be carried. */
  key?: string;
}

const SUBSCRIPTION_TOKEN = /^sk-ant-oat/;
const SIGN_IN = "It is a sign-in that only OpenClaw can use and renew. Give Keelson an API key.";

/** In the order in which OpenClaw would try them, the default agent's first. */
export async function readProfiles(source: Source): Promise<Profile[]> {
  const profiles: Profile[] = [];
  for (const agentId of source.agentIds) {
    const { credentials, order } = await readStore(source, join(source.folder, "agents", agentId, "agent"));
    const own: (Profile & { rank: number })[] = [];
    for (const [id, credential] of Object.entries(credentials)) {
      const provider = (wordAt(credential, "provider") ?? id.split(":")[0] ?? id).toLowerCase();
      const wanted = listAt(order, provider).filter((each) => Object.hasOwn(credentials, String(each)));
      const what = `auth profile ${id}`;
      for (const field of ["access", "refresh", "token", "key"]) source.secrets.add(wordAt(credential, field));
      if (wanted.length > 0 && !wanted.includes(id)) source.omit(what, `auth.order.${provider} leaves it out.`);
      else own.push({ id, provider, key: await keyOf(source, what, credential), rank: wanted.indexOf(id) });
    }
    profiles.push(...own.sort((a, b) => a.rank - b.rank));
  }
  return profiles;
}

/** Newer stores win over older ones, profile by profile. */
async function readStore(source: Source, folder: string): Promise<{ credentials: JsonObject; order: JsonObject }> {
  const [store, state] =
    (await readOptional(source, join(folder, "openclaw-agent.sqlite"), (file) => [
      primaryRow(file, "auth_profile_store"),
      primaryRow(file, "auth_profile_state"),
    ])) ?? [];
  const older = await readOptional(source, join(folder, "auth-profiles.json"), readConfigFile);
  const oldest = await readOptional(source, join(folder, "auth.json"), readConfigFile);
  const byProvider = Object.entries(objectAt(oldest)).map(([name, credential]) => [`${name}:default`, credential]);
  const current = objectAt(store, "profiles");
  return {
    // The first spread fixes the order, and the last the values.
    credentials: { ...current, ...Object.fromEntries(byProvider), ...objectAt(older, "profiles"), ...current },
    order: { ...objectAt(source.config, "auth", "order"), ...objectAt(older, "order"), ...objectAt(state, "order") },
  };
}

/** Both tables have a key, then JSON. */
function primaryRow(file: string, table: string): unknown {
  const row = readTable(file, table)?.find(([key]) => key === "primary");
  const value = row && parseJson(String(row[1]));
  if (row && value === undefined) throw new Error(`its ${table} is not valid JSON`);
  return value;
}

async function keyOf(source: Source, what: string, credential: unknown): Promise<string | undefined> {
  const given = ["keyRef", "tokenRef", "key", "apiKey", "token"]
    .map((field) => valueAt(credential, field))
    .find(Boolean);
  const why = obstacle(credential, given);
  if (!why) return secretOf(source, what, given);
  source.omit(what, why);
  return undefined;
}

function obstacle(credential: unknown, given: unknown): string | undefined {
  if (wordAt(credential, "type") === "oauth" || SUBSCRIPTION_TOKEN.test(wordAt(given) ?? "")) return SIGN_IN;
  if ((positiveAt(credential, "expires") ?? Infinity) < Date.now()) return "Its token has expired.";
  return given ? undefined : "It holds no key.";
}
