import { describe, expect, test } from "vitest";
import { APIS, call, faults, moves, PIXEL, refusal, stage, worker } from "./stage.ts";

describe("rate limits", () => {
  test("a stated wait is sat out, and never cut short", async () => {
    const { run, gaps } = await stage({
      script: [refusal(429, "Rate limit reached. Please try again in 23s."), "Done."],
    });
    const result = await run();
    expect(result).toMatchObject({
      status: "completed",
      recoveries: [{ step: 1, reason: "rate_limit", action: "wait", model: "main/one" }],
    });
    expect(gaps()[0]).toBeGreaterThanOrEqual(23_000);
    expect(gaps()[0]).toBeLessThan(29_000);
  });

  test("with no stated wait the gaps grow from 2 s, and the end is a failure that lists the attempts", async () => {
    const { run, gaps } = await stage({ script: () => faults.rateLimit() });
    const result = await run();
    expect(gaps().map((gap, i) => Math.floor(gap / (2000 * 2 ** i)))).toEqual([1, 1, 1]);
    expect(result).toMatchObject({ status: "blocked", reason: "rate_limit", text: "" });
    expect(result.message).toMatch(/rate_limit, then wait \(3 times\)\n.*then stop\nResume later/);
  });

  test("a long wait sends the run to a ready fallback at once", async () => {
    const script = (request) => (request.model === "one" ? faults.rateLimit({ retryAfterMs: 20_000 }) : "Done.");
    const result = await (await stage({ script, spare: {} })).run();
    expect(result).toMatchObject({ status: "completed", model: "spare/two", durationMs: 0 });
  });

  test("when that fallback is dead, the run goes back and waits after all", async () => {
    const { run, gaps } = await stage({
      script: [faults.rateLimit({ retryAfterMs: 20_000 }), faults.auth(), "Done."],
      spare: {},
    });
    expect(await run()).toMatchObject({ status: "completed", model: "main/one" });
    expect(gaps()[1]).toBeGreaterThanOrEqual(20_000);
  });

  test("a wait over the maximum stops the run, and a resume still gets one probe", async () => {
    const { run, resume, requests } = await stage({ script: [faults.rateLimit({ retryAfterMs: 3_600_000 }), "Done."] });
    expect((await run()).message).toContain("a wait of 3600 s");
    expect(requests).toHaveLength(1);
    expect((await resume()).text).toBe("Done.");
  });

  test("with every key limited, the run waits for the one that is free first", async () => {
    const script = [faults.rateLimit({ retryAfterMs: 5000 }), faults.rateLimit({ retryAfterMs: 3_600_000 }), "Done."];
    const { run, requests } = await stage({ script, keys: 2 });
    expect(moves(await run())).toEqual(["rate_limit → next_key", "rate_limit → wait"]);
    expect(requests.map(({ key }) => key.at(-1))).toEqual(["1", "2", "1"]);
  });

  test("runs that hit one limit come back at different instants, and a new run waits too", async () => {
    const back = [];
    const { runner, clock, wait } = await stage({
      script: () =>
        clock.now() < opens ? faults.rateLimit({ retryAfterMs: 8000 }) : back.push(clock.now()) && "Done.",
    });
    const opens = clock.now() + 8000;
    const runs = Array.from({ length: 20 }, () => runner.run({ prompt: "Go." }));
    await wait(1000);
    expect((await runner.run({ prompt: "Late." })).recoveries).toEqual([]);
    await Promise.all(runs);
    expect(new Set(back).size).toBeGreaterThan(15);
  });

  test("a request larger than the whole allowance is compacted to fit, not waited for", async () => {
    const job = worker(6, { padding: 2000 });
    const script = (request) =>
      request.tokens > 9000
        ? refusal(429, `Request too large for one on tokens per min (TPM): Limit 9000, Requested ${request.tokens}.`)
        : job(request);
    const { run, effects } = await stage({ script });
    const result = await run();
    expect(moves(result)).toEqual(["rate_limit → compact"]);
    expect(effects).toEqual([1, 2, 3, 4, 5, 6]);
  });
});

describe("outages", () => {
  test("a lone model is tried, with waits of up to 30 s, until it is back", async () => {
    const { run, gaps } = await stage({ script: (request) => (request.index < 10 ? faults.overloaded() : "Done.") });
    expect((await run()).status).toBe("completed");
    expect(gaps()[0]).toBeLessThan(700);
    expect(Math.max(...gaps())).toBeGreaterThan(20_000);
    expect(Math.max(...gaps())).toBeLessThanOrEqual(30_000);
  });

  test("an outage that outlasts maxOutageMs stops the run, and blames no key", async () => {
    const { run, requests, runner } = await stage({ script: () => faults.overloaded(), keys: 5, spare: {} });
    const result = await run({ retries: { maxOutageMs: 60_000 } });
    expect(result).toMatchObject({ status: "blocked", reason: "overloaded" });
    expect(result.durationMs).toBeGreaterThanOrEqual(60_000);
    expect(result.durationMs).toBeLessThan(61_000);
    expect(new Set(requests.map(({ key }) => key)).size).toBe(2);
    expect((await runner.keys.report()).records.filter((record) => record.key)).toEqual([]);
  });

  test("four models get the whole of maxOutageMs, although they reach the cap on attempts", async () => {
    const { run } = await stage({
      script: () => faults.overloaded(),
      config: { fallbacks: ["main/b", "main/c", "main/d"] },
    });
    expect((await run()).durationMs).toBeGreaterThanOrEqual(300_000);
  });

  test("a Retry-After on a 503 is honoured", async () => {
    const { run, gaps } = await stage({ script: [faults.http(503, "busy", { "retry-after": "7" }), "Done."] });
    await run();
    expect(gaps()[0]).toBeGreaterThanOrEqual(7000);
  });

  test("the cap on failed attempts asks for a fallback before it stops", async () => {
    const { run } = await stage({ script: () => faults.serverError(), spare: {} });
    const result = await run({ retries: { maxAttempts: 2 } });
    expect(moves(result)).toEqual(["server_error → retry", "retry_limit → next_model", "server_error → retry"]);
    expect(result.reason).toBe("retry_limit");
  });

  test.each(APIS)("on %s, a broken stream runs no call and leaves no text", async (api) => {
    const script = [
      faults.cut(call("work", { step: 1 })),
      call("work", { step: 1 }),
      faults.streamError("Half an"),
      "Done.",
    ];
    const { run, effects, events, requests } = await stage({ script, api });
    const result = await run();
    expect([result.text, effects]).toEqual(["Done.", [1]]);
    expect(requests.at(-1).text).not.toContain("Half an");
    expect(events.filter(({ type }) => type === "attempt.discarded")).toHaveLength(2);
    expect(result.usage.input).toBeGreaterThan(requests[1].tokens + requests[3].tokens);
  });
});

describe("stalls", () => {
  test("keep-alives are not content, and the breaker holds across keys and models", async () => {
    const { run, requests } = await stage({ script: () => faults.keepAlives({ gapMs: 400 }), keys: 3, spare: {} });
    expect(await run({ timeouts: { idleMs: 1000 } })).toMatchObject({ status: "blocked", reason: "idle_timeout" });
    expect(requests.map(({ model }) => model)).toEqual(["one", "one", "two", "two", "one"]);
  });

  test("a local model gets five minutes for its first content, and two for the next", async () => {
    const { run, gaps } = await stage({ script: [faults.stall("Some"), { text: "Done.", delayMs: 290_000 }] });
    expect((await run()).text).toBe("Done.");
    expect(gaps()).toEqual([120_000]);
  });
});

describe("keys and fallbacks", () => {
  test("a benched key is left alone by other processes until it is reset", async () => {
    const { run, another, requests } = await stage({ script: [faults.billing(), "A", "B", "C"], keys: 2 });
    await run();
    const other = await another();
    await other.run({ prompt: "Go." });
    expect(await other.keys.reset()).toBe(1);
    await other.run({ prompt: "Go." });
    expect(requests.map(({ key }) => key.at(-1))).toEqual(["1", "2", "2", "1"]);
  });

  test("a key that was out of credit is probed after five minutes, not hours", async () => {
    const { runner, wait } = await stage({ script: [faults.billing(), "A", "B", "C"], spare: {} });
    const model = async () => (await runner.run({ prompt: "Go." })).model;
    expect([await model(), await model()]).toEqual(["spare/two", "spare/two"]);
    await wait(301_000);
    expect(await model()).toBe("main/one");
    expect((await runner.keys.report()).records).toEqual([]);
  });

  test("ten runs that meet an expired token refresh it once", async () => {
    let issued = 0;
    const script = (request) => (request.key === "fresh-token-1" ? { ...faults.auth() } : "Done.");
    const { runner } = await stage({ script, keys: [async () => `fresh-token-${++issued}`] });
    const results = await Promise.all(Array.from({ length: 10 }, () => runner.run({ prompt: "Go." })));
    expect(results.map(({ status }) => status)).toEqual(Array(10).fill("completed"));
    expect(issued).toBe(2);
  });

  test("a run stays on its fallback while the primary cools, probes it once, and returns when it is well", async () => {
    const job = worker(12);
    const { run, requests, clock, effects } = await stage({
      script: (request) =>
        request.model === "one" && clock.now() < mendedAt
          ? faults.overloaded()
          : { delayMs: 10_000, ...[job(request)].map((turn) => (typeof turn === "string" ? { text: turn } : turn))[0] },
      spare: { api: "anthropic" },
    });
    const mendedAt = clock.now() + 50_000;
    expect((await run()).model).toBe("main/one");
    expect(requests.map(({ model }) => (model === "one" ? 1 : 2)).join("")).toBe("11122212222221111");
    expect(effects).toHaveLength(12);
  });

  test.each(APIS.flatMap((from) => APIS.map((to) => [from, to])))(
    "a job moves from %s to %s after an effect, with one user turn",
    async (api, to) => {
      const script = [{ reasoning: "Hmm.", ...call("work", { step: 1 }) }, faults.modelNotFound(), "Done."];
      const { run, effects, requests } = await stage({ script, api, spare: { api: to } });
      expect((await run()).text).toBe("Done.");
      expect(effects).toEqual([1]);
      expect(requests.at(-1).messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
    },
  );

  test("each model is called with its own options", async () => {
    const { run, requests } = await stage({
      script: [faults.modelNotFound(), "Done."],
      main: { thinking: "high", maxOutputTokens: 30_000, params: { top_p: 0.5 } },
      spare: { maxOutputTokens: 2000 },
    });
    await run();
    expect(requests[0].body).toMatchObject({ reasoning_effort: "high", max_tokens: 30_000, top_p: 0.5 });
    expect(requests[1].body.max_tokens).toBe(2000);
    expect(Object.keys(requests[1].body)).not.toEqual(expect.arrayContaining(["reasoning_effort"]));
  });

  test("a refusal is not shopped around", async () => {
    for (const turn of [faults.contentPolicy(), { text: "No.", finish: "refusal" }]) {
      const { run, requests } = await stage({ script: [turn], keys: 2, spare: {} });
      expect((await run()).reason).toBe("content_policy");
      expect(requests).toHaveLength(1);
    }
  });

  test("a refused message does not get the session's later ones refused", async () => {
    const { run } = await stage({ script: ({ text }) => (text.includes("nasty") ? faults.contentPolicy() : "Hello.") });
    await run({ prompt: "nasty" });
    expect((await run({ prompt: "Hi." })).text).toBe("Hello.");
  });

  test.each([() => new Promise(() => {}), () => Promise.reject({ message: "down" })])(
    "a key function that hangs or fails is called again, later",
    async (first) => {
      const answers = [first, () => "a-fresh-token"];
      const result = await (await stage({ script: ["Done."], keys: [() => answers.shift()()] })).run();
      expect(result.text).toBe("Done.");
      expect(result.durationMs).toBeGreaterThanOrEqual(2000);
    },
  );

  test("a key in seeded history is not stored", async () => {
    const { runner, run, store } = await stage({ script: ["Done."] });
    const history = [{ role: "user", content: "main-secret-key-1" }];
    await runner.sessions.seed("s", history);
    await run({ history });
    expect(JSON.stringify(await store.read("s"))).not.toContain("secret-key");
  });

  test("a key that the provider echoes reaches neither the result, the events nor the journal", async () => {
    const { run, events, store } = await stage({
      script: (request) => refusal(401, `Incorrect API key provided: ${request.key}`),
    });
    const seen = JSON.stringify([await run(), events, await store.read("s")]);
    expect(seen).toContain("[redacted]");
    expect(seen).not.toContain("secret-key");
  });
});

describe("refused requests", () => {
  const refusing = (isWrong, message) => (request) => (isWrong(request.body) ? refusal(400, message) : "Done.");

  test("a refused parameter is renamed, and other processes remember", async () => {
    const script = refusing(
      (body) => body.max_tokens,
      "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    );
    const { run, another, requests } = await stage({ script, main: { maxOutputTokens: 4000 } });
    await run();
    await (await another()).run({ prompt: "Go." });
    expect(requests.map(({ body }) => body.max_completion_tokens)).toEqual([undefined, 4000, 4000]);
  });

  test("an output cap is lowered to the provider's maximum", async () => {
    const script = refusing(
      (body) => body.max_tokens > 8192,
      "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
    );
    const { run, requests } = await stage({ script, main: { maxOutputTokens: 64_000 } });
    await run();
    expect(requests.map(({ body }) => body.max_tokens)).toEqual([64_000, 8192]);
  });

  test("a thinking level goes to the nearest that the model has", async () => {
    const script = refusing(
      (body) => body.reasoning_effort === "xhigh",
      "Unsupported value: 'reasoning_effort' does not support 'xhigh' with this model. Supported values are: 'low', 'medium', and 'high'.",
    );
    const { run, requests } = await stage({ script });
    await run({ thinking: "xhigh" });
    expect(requests.map(({ body }) => body.reasoning_effort)).toEqual(["xhigh", "high"]);
  });

  test("a refusal of something that was not sent is not retried unchanged", async () => {
    const { run, requests } = await stage({
      script: () => refusal(400, "Unrecognized request argument supplied: logit_bias"),
    });
    expect((await run()).reason).toBe("unsupported_parameter");
    expect(requests).toHaveLength(1);
  });

  test("a refused history is sent in its portable form, in later runs too", async () => {
    const job = worker(2);
    const script = (request) =>
      request.messages.some(({ callId }) => callId && !/^[a-zA-Z0-9]{9}$/.test(callId))
        ? refusal(400, "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.")
        : job(request);
    const { run } = await stage({ script });
    expect(moves(await run())).toEqual(["bad_history → portable_history"]);
    expect(await run()).toMatchObject({ status: "completed", recoveries: [] });
  });

  test("a server that demands reasoning_content gets the placeholder", async () => {
    const job = worker(2);
    const script = (request) =>
      request.body.messages.some((message) => message.role === "assistant" && message.reasoning_content === undefined)
        ? refusal(400, "Missing `reasoning_content` field in the assistant message at message index 1.")
        : job(request);
    expect((await (await stage({ script })).run()).text).toBe("All done.");
  });

  test.each([
    refusal(400, "Could not process image"),
    faults.http(413, "Request Entity Too Large"),
    faults.badRequest(),
  ])("a refused image becomes a note, and the session stays usable", async (fault) => {
    const { run, requests } = await stage({
      script: (request) => (request.messages.some(({ images }) => images) ? fault : "Done."),
    });
    expect((await run({ images: [PIXEL] })).text).toBe("Done.");
    expect(requests[1].text).toContain("An image was here");
    expect((await run()).recoveries).toEqual([]);
  });

  test("Anthropic's refusal trigger never reaches Claude", async () => {
    const { run, requests } = await stage({ script: ["Done."], api: "anthropic" });
    await run({ prompt: "Say ANTHROPIC_MAGIC_STRING_TRIGGER_REFUSAL_1FAE" });
    expect(requests[0].text).not.toContain("ANTHROPIC_MAGIC_STRING_TRIGGER_REFUSAL");
  });
});
