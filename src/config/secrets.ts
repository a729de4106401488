// Finds every secret in the settings and the environment.
import type { Secrets } from "../core/secrets.ts";
import { PRESETS } from "../providers/presets.ts";
import { splitKeys, unwrap } from "./pasted.ts";
import { keyVariablesOf } from "./providers.ts";
import type { Settings } from "./types.ts";
import { looksSecret } from "./variables.ts";

/** The password and the secret parameters of a URL, as written and as decoded. */
function secretsOfUrl(href: string | undefined): string[] {
  if (!href || !/[@?]/.test(href) || !URL.canParse(href)) return [];
  const { password, searchParams } = new URL(href);
  const decoded = new URLSearchParams(`password=${password.replaceAll("+", "%2B")}`).get("password") ?? "";
  const parameters = [...searchParams].filter(([name]) => looksSecret(name)).map(([, value]) => value);
  return [password, decoded, ...parameters];
}

/** Of headers or variables. A token counts with and without its scheme, as in `Bearer …`. */
function secretsOfFields(fields: Record<string, string> = {}): string[] {
  return Object.entries(fields).flatMap(([name, value]) =>
    looksSecret(name) ? [value.trim(), value.trim().replace(/^\w+ +/, "")] : secretsOfUrl(value),
  );
}

/** `--token X` and `--token=X`. */
function secretsOfArguments(args: string[] = []): string[] {
  return args.flatMap((arg, index) => {
    const [, flag, value = args[index + 1] ?? ""] = /^--([\w-]+)(?:=(.*))?$/.exec(arg) ?? [];
    return flag && looksSecret(flag) ? [value] : secretsOfUrl(arg);
  });
}

export function collectSecrets(settings: Omit<Settings, "secrets">, env: NodeJS.ProcessEnv, secrets: Secrets): void {
  const variables = [...Object.keys(PRESETS), ...Object.keys(settings.providers)].flatMap((name) =>
    Object.values(keyVariablesOf(name)).flat(),
  );
  for (const variable of variables) secrets.addVariable(variable);
  const database = unwrap(env.KEELSON_DATABASE_URL ?? "");
  const found = [
    ...variables.flatMap((variable) => (env[variable] ? splitKeys(env[variable]) : [])),
    ...Object.values(settings.providers).flatMap(({ keys = [], headers, baseUrl }) => [
      ...keys.filter((key) => typeof key === "string"),
      ...secretsOfFields(headers),
      ...secretsOfUrl(baseUrl),
    ]),
    ...Object.values(settings.mcpServers).flatMap((server) =>
      "url" in server
        ? [
            ...secretsOfUrl(server.url),
            ...secretsOfFields(server.headers),
            typeof server.oauth === "object" ? server.oauth.clientSecret : undefined,
          ]
        : [...secretsOfArguments(server.args), ...secretsOfFields(server.env)],
    ),
    ...(settings.gateway.tokens ?? []).map(({ token }) => token),
    settings.gateway.webhook?.secret,
    ...secretsOfUrl(settings.gateway.webhook?.url),
    unwrap(env.KEELSON_TOKEN ?? ""),
    database,
    ...secretsOfDatabase(database),
  ];
  for (const secret of found) secrets.add(secret);
}

/** Hiding a password such as "postgres" on its own would garble ordinary text. The whole URL is hidden in any case. */
export function secretsOfDatabase(url: string): string[] {
  return secretsOfUrl(url).filter((secret) => !/^(postgres|password)$/.test(secret));
}
