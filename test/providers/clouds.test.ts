import { createHash, createHmac } from "node:crypto";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { EventStreamCodec } from "@smithy/eventstream-codec";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { resolveConfig } from "../../src/config/resolve.ts";
import { createRunner, memoryStore } from "../../src/index.ts";
import { loadFacts } from "../../src/providers/catalogue/facts.ts";
import { createUnframer } from "../../src/providers/clouds/aws-frames.ts";
import { tempFolder } from "../tools/helpers.ts";
import { chatSays, claudeSays, responsesSays } from "./hosted.ts";
import { assistant, call, frames, listen, modelOf, parts, result, STREAMS, sent, user } from "./support.ts";

const PROFILE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0";
const AWS = { region: "eu-west-1" };
const GOOGLE = { project: "shop", region: "us-east5" };

// No library may look for a metadata server, or find this machine's own credentials.
beforeEach(() => {
  const own = /^(AWS_|AZURE_|GOOGLE_|GCLOUD_|GCE_|https?_proxy$)/i;
  for (const name of Object.keys(process.env)) if (own.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("HOME", tempFolder());
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  vi.stubEnv("METADATA_SERVER_DETECTION", "none");
  vi.stubEnv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential");
});
afterEach(() => vi.unstubAllEnvs());

const codec = new EventStreamCodec((bytes) => Buffer.from(bytes).toString(), Buffer.from);
function frame(headers, payload) {
  const typed = Object.entries(headers).map(([name, value]) => [name, { type: "string", value }]);
  return codec.encode({ headers: Object.fromEntries(typed), body: Buffer.from(JSON.stringify(payload)) });
}
const chunkOf = (event) =>
  frame(
    { ":message-type": "event", ":event-type": "chunk" },
    { bytes: Buffer.from(JSON.stringify(event)).toString("base64") },
  );
const exception = (type, message) => frame({ ":message-type": "exception", ":exception-type": type }, { message });
const binary = (...pieces) => ({ type: "application/vnd.amazon.eventstream", body: Buffer.concat(pieces) });
const events = (list) => ({ type: "text/event-stream", body: frames(list).join("") });
const hello = claudeSays([{ type: "text", text: "Hello." }]);

/** A runner whose provider is at a server on loopback. `answer(request, index)` gives `{ status, type, body }`. */
async function cloud(model, provider, answer) {
  const requests = [];
  const server = createServer(async (req, res) => {
    const request = { url: req.url, headers: req.headers, body: Buffer.concat(await req.toArray()) };
    const { status = 200, type = "application/json", body } = answer(request, requests.push(request) - 1);
    res.writeHead(status, { "content-type": type }).end(body);
  });
  const baseUrl = `http://${await listen(server)}`;
  const config = { model, retries: { backoffMs: 1 }, providers: { [model.split("/")[0]]: { baseUrl, ...provider } } };
  const runner = await createRunner({ config, env: {}, store: memoryStore() });
  onTestFinished(() => runner.close());
  return { baseUrl, requests, run: () => runner.run({ prompt: "Hi." }) };
}

describe("addresses", () => {
  const mantle = "https://bedrock-mantle.eu-west-1.api.aws";
  const runtime = "https://bedrock-runtime.eu-west-1.amazonaws.com/model";
  const place = (host, region) => `https://${host}.googleapis.com/v1/projects/shop/locations/${region}/publishers`;
  const gemini = "google/models/gemini-3-pro:streamGenerateContent?alt=sse";

  it.each([
    [`bedrock/${PROFILE}`, AWS, `${runtime}/${PROFILE.replace(":", "%3A")}/invoke-with-response-stream`],
    [
      "bedrock/arn:aws:bedrock:a:1:p/x",
      AWS,
      `${runtime}/arn%3Aaws%3Abedrock%3Aa%3A1%3Ap%2Fx/invoke-with-response-stream`,
    ],
    ["bedrock/anthropic.claude-sonnet-5", AWS, `${mantle}/anthropic/v1/messages`],
    ["bedrock/openai.gpt-5.5", AWS, `${mantle}/openai/v1/responses`],
    ["bedrock/xai.grok-4.3", AWS, `${mantle}/openai/v1/chat/completions`],
    ["bedrock/openai.gpt-oss-120b", AWS, `${mantle}/v1/chat/completions`],
    ["bedrock/openai.gpt-oss-120b", { ...AWS, api: "openai-responses" }, `${mantle}/v1/responses`],
    [
      "vertex/claude-x@2025",
      GOOGLE,
      `${place("us-east5-aiplatform", "us-east5")}/anthropic/models/claude-x@2025:streamRawPredict`,
    ],
    ["vertex/gemini-3-pro", { project: "shop" }, `${place("aiplatform", "global")}/${gemini}`],
    ["vertex/gemini-3-pro", { ...GOOGLE, region: "eu" }, `${place("aiplatform.eu.rep", "eu")}/${gemini}`],
    ["vertex/gemini-3-pro", { keys: ["express"] }, `https://aiplatform.googleapis.com/v1/publishers/${gemini}`],
    ["bedrock/anthropic.claude-x", { baseUrl: "http://proxy:4000" }, "http://proxy:4000/v1/chat/completions"],
  ])("%s with %j", async (ref, provider, url) => {
    expect((await sent(modelOf(ref, provider))).url).toBe(url);
  });

  it("moves Claude's model, version and betas to where each cloud wants them", async () => {
    const aws = await sent(modelOf(`bedrock/${PROFILE}`, { ...AWS, headers: { "Anthropic-Beta": "a, b" } }));
    expect(aws.body).toMatchObject({ anthropic_version: "bedrock-2023-05-31", anthropic_beta: ["a", "b"] });
    expect([aws.body.model, aws.body.stream]).toEqual([undefined, undefined]);
    const google = await sent(modelOf("vertex/claude-opus-5", GOOGLE));
    expect([google.body.model, google.body.stream, google.body.anthropic_version]).toEqual([
      undefined,
      true,
      "vertex-2023-10-16",
    ]);
    for (const { headers } of [aws, google, await sent(modelOf("bedrock/anthropic.claude-opus-5", AWS))]) {
      expect([headers.authorization, headers["x-api-key"]]).toEqual(["Bearer key-12345678", undefined]);
    }
  });

  it("leaves out Gemini's call ids on Vertex", async () => {
    const messages = [user("Hi"), assistant([call("c1", { id: "c1" })]), result("c1")];
    expect((await sent(modelOf("vertex/gemini-3-pro", GOOGLE), { messages })).raw).not.toContain('"id"');
  });

  it.each([
    [`bedrock/${PROFILE}`, AWS],
    ["vertex/claude-sonnet-4-5@20250929", GOOGLE],
  ])("knows the window and price of %s", async (ref, provider) => {
    const [facts, makers] = await Promise.all(
      [modelOf(ref, provider), modelOf("anthropic/claude-sonnet-4-5-20250929")].map(loadFacts),
    );
    expect([facts.contextWindow, typeof facts.costOf]).toEqual([makers.contextWindow, "function"]);
  });

  it("takes the place from the environment, but only for a cloud that is used", async () => {
    const env = { AWS_REGION: " eu-west-1 ", GOOGLE_CLOUD_PROJECT: "shop" };
    const { providers } = await resolveConfig({ model: `bedrock/${PROFILE}` }, env);
    expect([Object.keys(providers), providers.bedrock.region]).toEqual([["bedrock"], "eu-west-1"]);
    await expect(resolveConfig({ model: "bedrock/x" }, {})).rejects.toThrow(/AWS_REGION/);
    await expect(resolveConfig({ model: "vertex/claude-x" }, {})).rejects.toThrow(/GOOGLE_CLOUD_PROJECT/);
    await expect(resolveConfig({ model: "bedrock/x" }, { AWS_REGION: "a.example/" })).rejects.toThrow(/not a region/);
  });
});

describe("Bedrock's frames", () => {
  const keyed = { ...AWS, keys: ["bedrock-key-1234"] };

  it("give the same events wherever they are split", () => {
    const { events } = STREAMS.anthropic;
    const bytes = Buffer.concat(events.map(chunkOf));
    const property = fc.property(fc.array(fc.nat(bytes.length)), (cuts) => {
      const unframe = createUnframer();
      const ends = [0, ...cuts.sort((a, b) => a - b), bytes.length];
      const pieces = ends.slice(1).map((end, i) => unframe(bytes.subarray(ends[i], end)));
      expect(Buffer.concat(pieces).toString()).toBe(frames(events).join(""));
    });
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  const start = chunkOf(hello[0]);
  it.each([
    ["throttling", exception("throttlingException", "Too many requests, please wait."), "rate_limit"],
    ["a fault of the model", exception("modelStreamErrorException", "Try again."), "server_error"],
    ["a cut frame", chunkOf(hello[1]).subarray(0, -3), "timeout"],
    ["a wrong checksum", Buffer.from(chunkOf(hello[1])).fill(0, 30, 34), "timeout"],
    ["a frame of no length", Buffer.alloc(16), "timeout"],
  ])("recover from %s in the middle of a stream", async (_, fault, reason) => {
    const answer = (_request, index) => (index === 0 ? binary(start, fault) : binary(...hello.map(chunkOf)));
    const { text, recoveries } = await (await cloud(`bedrock/${PROFILE}`, keyed, answer)).run();
    expect([text, recoveries.map((each) => each.reason)]).toEqual(["Hello.", [reason]]);
  });
});

describe("signing in", { timeout: 30_000 }, () => {
  function useAwsKeys() {
    vi.stubEnv("AWS_ACCESS_KEY_ID", "AKIDEXAMPLE");
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", "secret");
    vi.stubEnv("AWS_SESSION_TOKEN", "session-token-1234");
  }

  /** Signature version 4, worked out from what arrived. */
  function signatureOf({ url, headers, body }) {
    const sha = (data) => createHash("sha256").update(data).digest("hex");
    const [, scope, names] = /Credential=\w+\/(\S+), SignedHeaders=(\S+),/.exec(headers.authorization);
    const lines = names.split(";").map((name) => `${name}:${headers[name]}\n`);
    const canonical = ["POST", url.replaceAll("%", "%25"), "", lines.join(""), names, sha(body)].join("\n");
    const steps = [...scope.split("/"), ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha(canonical)].join("\n")];
    return steps.reduce((key, step) => createHmac("sha256", key).update(step).digest(), "AWS4secret").toString("hex");
  }

  it.each([
    [PROFILE, "bedrock", binary(...hello.map(chunkOf))],
    ["openai.gpt-oss-120b", "bedrock-mantle", events(chatSays("Hello."))],
  ])("signs for %s as %s", async (id, service, answer) => {
    useAwsKeys();
    const { run, requests } = await cloud(`bedrock/${id}`, AWS, () => answer);
    expect((await run()).text).toBe("Hello.");
    const { authorization } = requests[0].headers;
    expect(authorization).toContain(`/eu-west-1/${service}/aws4_request`);
    expect(authorization.split("Signature=")[1]).toBe(signatureOf(requests[0]));
  });

  it("hides the session's token when AWS quotes it", async () => {
    useAwsKeys();
    const body = JSON.stringify({ message: "The signature does not match. x-amz-security-token:session-token-1234" });
    const { reason, message } = await (await cloud(`bedrock/${PROFILE}`, AWS, () => ({ status: 403, body }))).run();
    expect([reason, message.includes("session-token-1234")]).toEqual(["auth", false]);
  });

  it("stops with the library's words when there are no credentials", async () => {
    const { run, requests } = await cloud(`bedrock/${PROFILE}`, AWS, () => ({}));
    expect(await run()).toMatchObject({
      reason: "auth",
      message: expect.stringMatching(/sign in to bedrock.*credentials/),
    });
    expect(requests).toEqual([]);
  });

  it("gets one token from Google for many requests", async () => {
    const token = JSON.stringify({ access_token: "ya29.made", expires_in: 3600, token_type: "Bearer" });
    const answer = ({ url }) => (url === "/token" ? { body: token } : events([parts([{ text: "Hello." }], "STOP")]));
    const { run, requests, baseUrl } = await cloud("vertex/gemini-3-pro", GOOGLE, answer);
    const [file, credentials] = ["subject", "credentials.json"].map((name) => join(process.env.HOME, name));
    writeFileSync(file, "subject");
    const account = { type: "external_account", audience: "shop", subject_token_type: "jwt" };
    writeFileSync(
      credentials,
      JSON.stringify({ ...account, token_url: `${baseUrl}/token`, credential_source: { file } }),
    );
    vi.stubEnv("GOOGLE_APPLICATION_CREDENTIALS", credentials);
    expect([(await run()).text, (await run()).text]).toEqual(["Hello.", "Hello."]);
    expect(requests.map(({ headers }) => headers.authorization)).toEqual([
      undefined,
      "Bearer ya29.made",
      "Bearer ya29.made",
    ]);
  });

  it("gets an Entra token through the Azure CLI", async () => {
    const token = JSON.stringify({ accessToken: "entra-token", expires_on: 4_000_000_000 });
    writeFileSync(join(process.env.HOME, "az"), `#!/bin/sh\necho '${token}'\n`, { mode: 0o755 });
    vi.stubEnv("PATH", process.env.HOME + delimiter + process.env.PATH);
    const { run, requests } = await cloud("azure/chat", { entra: true }, () => events(responsesSays("Hello.")));
    expect((await run()).text).toBe("Hello.");
    expect([requests[0].url, requests[0].headers.authorization]).toEqual([
      "/openai/v1/responses",
      "Bearer entra-token",
    ]);
  });
});
