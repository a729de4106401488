// The runs of the chaos test that wait: for an approval, a timer and two signals, while their customer asks for news.
import { setTimeout as delay } from "node:timers/promises";
import { sql } from "../../scripts/postgres.mjs";
import { library } from "./cluster.mjs";

const STEPS = ["open", "note", "pay"];

/** Plays the model, or returns nothing if the request is not an errand's. */
export function errandReply({ messages }) {
  const [word, job] = messages[0].text.split(" ");
  if (word !== "errand") return undefined;
  const delayMs = Math.random() * 300;
  if (messages.length > 1) return { text: `seen ${messages.at(-1).text.slice(-300)}`, delayMs };
  return {
    calls: [{ name: "errand", args: { job, ms: Math.random() * 300, sleepMs: Math.random() * 4000 } }],
    delayMs,
  };
}

/** An application with no worker of its own. What goes wrong is added to `problems`. */
export async function startErrands(url, problems) {
  const store = await library.postgresStore(url);
  const runner = await library.createRunner({ store, config: {}, env: {} });
  const sessions = [];

  async function insist(work) {
    for (; ; await delay(250)) {
      try {
        return await work();
      } catch (error) {
        if (error.code !== "store") throw error;
      }
    }
  }

  async function stopOf(runId) {
    for (;;) {
      const result = await insist(() => runner.runs.get(runId, { waitMs: 10_000 }));
      if (result.status !== "queued" && result.status !== "running") return result;
    }
  }

  async function run(sessionId) {
    sessions.push(sessionId);
    const submit = (prompt, whilePaused) =>
      insist(() => runner.submit({ sessionId, prompt, whilePaused, idempotencyKey: `${sessionId} ${prompt}` }));
    const signal = (id) => insist(() => runner.signal({ sessionId, name: "bank", id, payload: id }));
    const { runId } = await submit(`errand ${sessionId}`);
    const early = delay(Math.random() * 5000).then(() => Promise.all([signal("first"), signal("first")]));
    const later = await submit("later", "wait");
    const [{ callId }] = (await stopOf(runId)).pending;
    await insist(() => runner.runs.decide(runId, { [callId]: { approved: true, by: "manager" } }));

    await delay(Math.random() * 3000);
    const news = await submit("news", "answer");
    const answer = await stopOf(news.runId);
    await Promise.all([early, delay(Math.random() * 2000)]);
    await Promise.all([signal("second"), signal("second"), signal("first")]);
    // It is queued behind the pause, so it has its turn only if every wake-up of the errand arrives.
    for (const result of [await stopOf(later.runId), await stopOf(runId), await stopOf(answer.runId)]) {
      if (result.status !== "completed") problems.push(`${sessionId} ended as ${JSON.stringify(result)}`);
    }
    return true;
  }

  /** Returns how many errands ended at a step whose outcome is unknown. */
  async function audit(effects) {
    let unknown = 0;
    for (const sessionId of sessions) {
      const steps = effects.filter(({ job }) => job === sessionId).map(({ step }) => step);
      const entries = await entriesOf(url, sessionId);
      const textsOf = (...types) =>
        entries.filter(({ type }) => types.includes(type)).map(({ message }) => message.content[0].text);
      const results = textsOf("tool.end");
      const isCutOff = results[0]?.startsWith("Outcome unknown");
      const said = textsOf("message", "steer").slice(1).sort();
      const isRight =
        `${steps}` === `${isCutOff ? STEPS.slice(0, steps.length) : STEPS}` &&
        results.length === 1 &&
        (isCutOff || results[0] === "paid after first and second") &&
        `${said}` === "later,news";
      if (!isRight) problems.push(`${sessionId} made the steps ${steps}, was told ${results} and heard ${said}`);
      if (isCutOff) unknown++;
    }
    return unknown;
  }

  return {
    run: (sessionId) => run(sessionId).catch((error) => void problems.push(`${sessionId} met ${error.stack}`)),
    audit,
    close: () => runner.close().then(() => store.close()),
  };
}

export async function entriesOf(url, sessionId) {
  const query =
    "select line from keelson.entries join keelson.sessions on key = session where id = $1 order by position";
  return (await sql(url, query, [sessionId])).map(({ line }) => JSON.parse(line));
}
