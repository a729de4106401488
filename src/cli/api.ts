// The HTTP API, for commands: of a running gateway, or of a handler in this process over the store.
import { userInfo } from "node:os";
import { unwrap } from "../config/pasted.ts";
import { codeOf, KeelsonError, messageOf } from "../core/errors.ts";
import { isObject, parseJson } from "../core/json.ts";
import { createRunner } from "../runner/create.ts";
import { usageError } from "./command.ts";
import type { PlaceFlags } from "./flags.ts";
import { hideSecret } from "./secrets.ts";
import { stateDirOf, withStore } from "./store.ts";

const ANSWER_MS = 60_000;
const TOKEN_CURE =
  "Set KEELSON_TOKEN to a bearer token that the gateway, or the application's `authenticate`, accepts.";

/** With a body, the request is a POST. */
export type Api = <Answer>(path: string, body?: object) => Promise<Answer>;
type Send = (path: string, init: RequestInit) => Promise<Response>;

export async function withApi(flags: PlaceFlags & { url?: string }, use: (api: Api) => Promise<void>): Promise<void> {
  const namesStore = flags.database !== undefined || flags["state-dir"] !== undefined;
  const url = unwrap(flags.url ?? (namesStore ? "" : (process.env.KEELSON_URL ?? "")));
  if (url) return use(apiOver(await gatewayAt(url, flags)));

  const [{ createHandler }, { loadSettings }] = await Promise.all([
    import("../http/index.ts"),
    import("./settings.ts"),
  ]);
  // It runs nothing, so it needs no tools. Its config says whether a run that it ends owes a webhook call.
  const config = { ...(await loadSettings(flags)), plugins: [] };
  await withStore(flags, async (store) => {
    const runner = await createRunner({ config, store });
    const handler = createHandler(runner, { authenticate: () => ({ name: userInfo().username, can: ["admin"] }) });
    await use(apiOver((path, init) => handler(new Request(`http://localhost${path}`, init)))).finally(runner.close);
  });
}

async function gatewayAt(url: string, flags: PlaceFlags): Promise<Send> {
  if (!/^https?:\/\//.test(url) || !URL.canParse(url)) throw usageError("--url must look like http://127.0.0.1:8787.");
  const [{ isLoopback }, { findToken }] = await Promise.all([
    import("../gateway/host.ts"),
    import("../gateway/token.ts"),
  ]);
  const { origin, hostname } = new URL(url);
  // The token in the state folder is for this machine's gateway alone.
  if (!process.env.KEELSON_TOKEN && !isLoopback(hostname.replace(/^\[|\]$/g, ""))) {
    throw usageError(`Set KEELSON_TOKEN to the token of ${origin}.`);
  }
  const { value: token } = await findToken(stateDirOf(flags));
  hideSecret(token);
  const base = url.replace(/(\/v1)?\/*$/, "");
  return (path, init) =>
    fetch(base + path, {
      ...init,
      headers: { ...init.headers, authorization: `Bearer ${token}` },
      signal: AbortSignal.timeout(ANSWER_MS),
    }).catch((error: Error) => {
      const cause = codeOf(error.cause) ?? messageOf(error);
      throw new KeelsonError(
        "store",
        `${origin} cannot be reached (${cause}). Check that the gateway is up, and --url.`,
      );
    });
}

function apiOver(send: Send): Api {
  return async <Answer>(path: string, body?: object): Promise<Answer> => {
    const posting = body && { method: "POST", body: JSON.stringify(body) };
    const response = await send(path, { headers: { "content-type": "application/json" }, ...posting });
    const answer = parseJson(await response.text());
    if (response.ok && isObject(answer)) return answer as Answer;
    const said = isObject(answer) && isObject(answer.error) ? answer.error.message : undefined;
    const message = said ?? `The answer, with status ${response.status}, is not a Keelson gateway's. Check --url.`;
    const cure = response.status === 401 ? ` ${TOKEN_CURE}` : "";
    throw new KeelsonError(response.status < 500 ? "usage" : "store", `${message}${cure}`);
  };
}
