import { describe, expect, test } from "vitest";
import { messageTokens, textTokens } from "../../src/context/tokens.ts";
import { defineTool } from "../../src/index.ts";
import { APIS, call, faults, isSummary, moves, refusal, stage, worker } from "./stage.ts";

const upTo = (n) => Array.from({ length: n }, (_, i) => i + 1);
const long = worker(12, { padding: 1600 });
const compactions = (events) => events.filter(({ type }) => type === "compaction.end").map(({ method }) => method);

describe("compaction", () => {
  test.each(APIS)(
    "on %s it runs ahead of need, keeps the request word for word, and offers the summariser no tools",
    async (api) => {
      const prompt = "Do the job,  exactly «so».\n";
      const script = (request) =>
        [long(request)].map((turn) => (turn.calls ? { ...turn, reasoning: "Hmm." } : turn))[0];
      const { run, effects, requests, events, runner } = await stage({ script, window: 16_000, api });
      expect(await run({ prompt })).toMatchObject({ status: "completed", recoveries: [] });
      expect(effects).toEqual(upTo(12));
      expect(compactions(events)).toContain("summary");
      expect(requests.filter((request) => request.rejected || !request.text.includes(prompt))).toEqual([]);
      expect(requests.filter(isSummary).flatMap(({ tools }) => tools)).toEqual([]);
      expect((await runner.sessions.read("s")).messages).toHaveLength(26);
    },
  );

  test("a window smaller than declared is learnt from one overflow", async () => {
    const { run, effects } = await stage({
      script: worker(30, { padding: 1600 }),
      window: 16_000,
      main: { contextWindow: 200_000 },
    });
    expect(moves(await run())).toEqual(["context_overflow → compact"]);
    expect(effects).toEqual(upTo(30));
  });

  test("six overflows with progress between them do not end the run", async () => {
    const job = worker(18, { padding: 300 });
    let turns = 0;
    const script = (request) =>
      !isSummary(request) && ++turns % 4 === 0 ? refusal(400, "Input is too long for requested model.") : job(request);
    const result = await (await stage({ script })).run();
    expect(result.status).toBe("completed");
    expect(result.recoveries).toHaveLength(6);
  });

  test("a fixed prompt that cannot fit stops the run with no summary paid for", async () => {
    const { run, requests } = await stage({ script: long, window: 4000 });
    const result = await run({ system: "rule ".repeat(5000) });
    expect(result).toMatchObject({ status: "blocked", reason: "context_overflow" });
    expect(result.message).toContain("Shorten the prompt");
    expect(requests).toHaveLength(1);
  });

  test("with nothing to compact, the run skips a model that is too small and takes a larger one", async () => {
    const script = (request) => (request.model === "one" ? faults.overflow() : "Done.");
    const prompt = "word ".repeat(8000);
    expect((await (await stage({ script, spare: { contextWindow: 5000 } })).run({ prompt })).reason).toBe(
      "context_overflow",
    );
    expect((await (await stage({ script, spare: {} })).run({ prompt })).model).toBe("spare/two");
  });

  test("a fallback with a smaller window gets a compacted history", async () => {
    const script = (request) => {
      if (request.model === "one") return request.text.includes("did 8.") ? faults.modelNotFound() : long(request);
      return request.tokens > 8000 ? faults.overflow() : long(request);
    };
    const { run, effects } = await stage({ script, spare: { contextWindow: 8000 } });
    expect(moves(await run())).toEqual(["model_not_found → next_model"]);
    expect(effects).toEqual(upTo(12));
  });

  test("a cheaper summary model with a small window gets the history in parts, each with the request", async () => {
    const { run, requests, effects } = await stage({
      script: long,
      window: 24_000,
      spare: { contextWindow: 6000 },
      config: { fallbacks: [], compaction: { model: "spare/two" } },
    });
    await run();
    const parts = requests.filter(isSummary);
    expect(parts.length).toBeGreaterThan(3);
    expect(
      parts.every(({ model, tokens, text }) => model === "two" && tokens < 6000 && text.includes("Do the job.")),
    ).toBe(true);
    expect(effects).toEqual(upTo(12));
  });

  test.each([faults.serverError(), {}, faults.stall(), faults.auth()])(
    "when no summary can be had, a digest is used and nothing cools",
    async (fault) => {
      const { run, effects, events, runner } = await stage({
        script: (request) => (isSummary(request) ? fault : long(request)),
        window: 16_000,
      });
      expect((await run()).status).toBe("completed");
      expect(effects).toEqual(upTo(12));
      expect(new Set(compactions(events))).toEqual(new Set(["digest"]));
      expect((await runner.keys.report()).records).toEqual([]);
    },
  );

  test("a summary that the output limit cut is backed by the digest", async () => {
    const script = [call("work", { step: 1 }), faults.overflow(), { text: "The user wa", finish: "length" }, "Done."];
    const { run, requests } = await stage({ script });
    await run();
    expect(requests.at(-1).text).toMatch(/The user wa.*You called work.*did 1/s);
  });

  test("a reservation that overflows is lowered by a real margin before any summary", async () => {
    const script = ({ body }) =>
      body.max_tokens > 100_000
        ? refusal(
            400,
            `This model's maximum context length is 131072 tokens. However, you requested ${body.max_tokens} output tokens and your prompt contains at least ${131_073 - body.max_tokens} input tokens, for a total of at least 131073 tokens.`,
          )
        : "Done.";
    const { run } = await stage({ script, main: { maxOutputTokens: 128_000 } });
    expect(moves(await run())).toEqual(["context_overflow → lower_output"]);
  });

  test.each([
    ["a stall", faults.stall(), ["idle_timeout → compact"]],
    ["a second empty reply", {}, ["empty_response → instruct", "empty_response → compact"]],
  ])("%s in a crowded window compacts", async (_, fault, expected) => {
    const job = worker(9, { padding: 2400 });
    const { run } = await stage({
      script: (request) => (!isSummary(request) && request.tokens > 23_000 ? fault : job(request)),
      window: 34_000,
    });
    expect(moves(await run())).toEqual(expected);
  });

  test("an empty reply right after a compaction is told to finish from the record", async () => {
    const { run, requests } = await stage({
      script: [call("work", { step: 1 }), faults.overflow(), "A summary.", {}, "Done."],
    });
    await run();
    expect(requests.at(-1).text).toContain("Finish the work from the record");
  });

  test("a cycle of two right after a compaction is stopped at its third round", async () => {
    const start = [call("work", { step: 1 }), faults.overflow(), "A summary."];
    const { run } = await stage({ script: ({ index }) => start[index] ?? call("work", { step: 100 + (index % 2) }) });
    expect(await run()).toMatchObject({ reason: "compaction_loop", steps: 7 });
  });

  test("an abort in a summary takes effect at once and loses no history", async () => {
    const { runner, clock, resume, effects } = await stage({
      script: (request) => (isSummary(request) && stalls.pop()) || long(request),
      window: 16_000,
    });
    const stalls = [faults.stall()];
    let aborted = 0;
    const run = runner.start({ sessionId: "s", prompt: "Do the job." });
    for await (const { type } of run.events) {
      if (type !== "compaction.start") continue;
      aborted = clock.now() + 500;
      clock.after(500, run.abort);
    }
    expect([(await run.result).status, clock.now()]).toEqual(["aborted", aborted]);
    expect((await resume()).status).toBe("completed");
    expect(effects).toEqual(upTo(12));
  });

  test("a compaction that was cut short is made on resume, without another overflow", async () => {
    const script = [call("work", { step: 1 }), faults.overflow(), faults.stall(), "A summary.", "Done."];
    const { runner, resume, wait, requests } = await stage({ script });
    const run = runner.start({ sessionId: "s", prompt: "Do the job." });
    await wait(100);
    run.abort();
    expect((await resume()).text).toBe("Done.");
    expect(requests.map(isSummary)).toEqual([false, false, true, true, false]);
  });

  test("a session is compacted by hand, and opens from its checkpoint", async () => {
    const { run, runner, store, requests } = await stage({ script: long });
    await run();
    const report = await runner.sessions.compact("s");
    expect(report.method).toBe("summary");
    expect(report.tokensAfter).toBeLessThan(report.tokensBefore * 0.6);
    const journal = await store.open("s", {});
    expect(journal.takeEntries().map(({ type }) => type)).toEqual(["checkpoint"]);
    await journal.close();
    expect((await run({ prompt: "And?" })).text).toBe("All done.");
    expect(requests.at(-1).text).toContain("So far it did");
  });
});

describe("large results", () => {
  test("a result larger than the window keeps its head and tail, cut between characters", async () => {
    const dump = defineTool({ name: "dump", execute: () => `HEAD${"😀".repeat(200_000)}xTAIL` });
    const { run, requests } = await stage({ script: [call("dump"), "Done."], tools: [dump], window: 8000 });
    expect((await run()).recoveries).toEqual([]);
    expect(requests[1].messages.at(-1).text).toMatch(/^HEAD.*output:\/\/.*TAIL$/s);
  });

  test("parallel results that overflow together are summarised in parts", async () => {
    const dump = defineTool({ name: "dump", parameters: { type: "object" }, execute: () => "data ".repeat(5000) });
    const many = { calls: upTo(30).map((n) => ({ name: "dump", args: { n } })) };
    const { run } = await stage({
      script: (request) => (request.index === 0 ? many : "Done."),
      tools: [dump],
      window: 8000,
    });
    expect((await run()).text).toBe("Done.");
  });
});

describe("estimates", () => {
  test("Chinese costs about a token a character, and an image does not cost its bytes", () => {
    expect(textTokens("汉".repeat(1000))).toBeGreaterThanOrEqual(1000);
    expect(textTokens("汉".repeat(1000))).toBeLessThan(1300);
    expect(
      messageTokens({ role: "user", content: [{ type: "image", mimeType: "image/png", data: "A".repeat(4e6) }] }),
    ).toBeLessThan(2000);
  });

  test("the provider's count wins over ours", async () => {
    const job = worker(8, { padding: 100 });
    const script = (request) =>
      [job(request)].map((turn) => (turn.calls ? { ...turn, usage: { input: request.tokens * 400 } } : turn))[0];
    const { run, events } = await stage({ script });
    await run();
    expect(compactions(events).length).toBeGreaterThan(0);
  });
});

describe("memory", () => {
  test("notes are saved silently, once before each compaction, for later sessions of the same scope", async () => {
    const isFlush = (request) => request.system.includes("long-term memory");
    const script = (request) =>
      isFlush(request) ? "The user likes tea." : request.text.includes("Hello") ? "Hi." : long(request);
    const { run, requests, events } = await stage({ script, window: 16_000, config: { memory: { enabled: true } } });
    await run({ memoryScope: "ann" });
    expect(requests.filter(isFlush).map(({ tools }) => tools)).toEqual(compactions(events).map(() => []));
    expect(JSON.stringify(events)).not.toContain("likes tea");

    await run({ sessionId: "later", prompt: "Hello", memoryScope: "ann" });
    expect(requests.at(-1).system).toContain("The user likes tea.");
    await run({ sessionId: "other", prompt: "Hello" });
    expect(requests.at(-1).system).toBe("");
  });
});
