// A local server's window is whatever it was started with, so only the server knows it.
import { type JsonObject, parseJson } from "../../core/json.ts";
import { mergeHeaders } from "../request/headers.ts";
import { asCount, asList, asObject } from "../response/fields.ts";
import type { Model, Transport } from "../types.ts";

const PATIENCE_MS = 1000;
/** The server may be restarted with another window while a gateway stays up. */
const FRESH_FOR_MS = 10 * 60_000;
const MOST_BYTES = 2 ** 20;

interface Question {
  /** From the server's root, which is its base URL without `/v1`. */
  path(id: string): string;
  read(answer: JsonObject, id: string): unknown;
  /** The server loads a model at its first request, and has no window for it before. */
  loadsLate?: boolean;
}

/** By preset. */
const QUESTIONS: Record<string, Question> = {
  llamacpp: {
    path: (id) => `/props?model=${encodeURIComponent(id)}&autoload=false`,
    read: (props) => asObject(props.default_generation_settings).n_ctx,
    loadsLate: true,
  },
  ollama: {
    path: () => "/api/ps",
    read: ({ models }, id) => (entryOf(models, "name", id) ?? entryOf(models, "name", `${id}:latest`))?.context_length,
    loadsLate: true,
  },
  vllm: { path: () => "/v1/models", read: ({ data }, id) => entryOf(data, "id", id)?.max_model_len },
  lmstudio: {
    path: () => "/api/v0/models",
    read: ({ data }, id) => entryOf(data, "id", id)?.loaded_context_length,
    loadsLate: true,
  },
};

interface Inquiry {
  at: number;
  afterReply: boolean;
  done: Promise<void>;
}

const inquiries = new WeakMap<Model, Inquiry>();
const windows = new WeakMap<Model, number>();

export function reportedWindow(model: Model): number | undefined {
  return windows.get(model);
}

/** Never rejects. `afterReply`: the model has answered, so a server that had not loaded it is asked once more. */
export function askForWindow(model: Model, transport: Transport, afterReply = false): Promise<void> | undefined {
  const question = QUESTIONS[model.provider.preset ?? ""];
  if (!question || !transport.get || model.contextWindow || model.provider.adapter) return undefined;
  const last = inquiries.get(model);
  const nowLoaded = question.loadsLate && afterReply && !last?.afterReply && !windows.has(model);
  if (last && Date.now() - last.at < FRESH_FOR_MS && !nowLoaded) return last.done;
  const done = ask(model, question, transport.get).then((window) => {
    if (window > 0) windows.set(model, window);
    else windows.delete(model);
  });
  inquiries.set(model, { at: Date.now(), afterReply, done });
  return done;
}

async function ask({ id, provider }: Model, question: Question, get: Transport): Promise<number> {
  const key = provider.keys.find((source) => typeof source === "string");
  const chunks: Uint8Array[] = [];
  let room = MOST_BYTES;
  try {
    await get(
      {
        url: provider.baseUrl.replace(/(\/v1)?\/?(\?.*)?$/, "") + question.path(id),
        headers: mergeHeaders(
          { "accept-encoding": "identity", ...(key && { authorization: `Bearer ${key.trim()}` }) },
          provider.headers,
        ),
        body: [],
        signal: AbortSignal.timeout(PATIENCE_MS),
      },
      {
        onResponse() {},
        onData(chunk) {
          chunks.push(chunk);
          room -= chunk.length;
          return room > 0;
        },
      },
    );
  } catch {
    // The run learns the window from an overflow instead.
    return 0;
  }
  return Math.floor(asCount(question.read(asObject(parseJson(Buffer.concat(chunks).toString())), id)));
}

function entryOf(list: unknown, field: string, id: string): JsonObject | undefined {
  return asList(list)
    .map(asObject)
    .find((entry) => entry[field] === id);
}
