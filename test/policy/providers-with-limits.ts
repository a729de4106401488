// Rate limiters as providers build them, and a backlog of calls that goes through a gate to one, in virtual time.
import { createGate, passGate, settleGate } from "../../packages/policy/src/index.ts";

/** Each takes a cost and a time, and gives 0 for a request that it accepts, or else the wait. */
export const LIMITERS = {
  bucket(perSecond, seconds = 1) {
    let [left, filledAt] = [perSecond * seconds, undefined];
    return (cost, now) => {
      left = Math.min(perSecond * seconds, left + ((now - (filledAt ?? now)) * perSecond) / 1000);
      filledAt = now;
      if (left < cost) return ((cost - left) * 1000) / perSecond;
      left -= cost;
      return 0;
    };
  },
  sliding(perSecond, seconds = 1) {
    let log = [];
    return (cost, now) => {
      log = log.filter(({ at }) => at > now - seconds * 1000);
      const used = log.reduce((sum, entry) => sum + entry.cost, 0);
      if (used + cost > perSecond * seconds) return log[0].at + seconds * 1000 - now;
      log.push({ at: now, cost });
      return 0;
    };
  },
  fixed(perSecond, seconds = 1) {
    let [endsAt, used] = [0, 0];
    return (cost, now) => {
      if (now >= endsAt) [endsAt, used] = [now + seconds * 1000, 0];
      if (used + cost > perSecond * seconds) return endsAt - now;
      used += cost;
      return 0;
    };
  },
};

export const HINTS = { exact: Math.ceil, seconds: (ms) => Math.ceil(ms / 1000) * 1000, none: () => undefined };

export function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Gives the time at which a process that now and then stands still, for `meanMs` on average, gets to what is due. */
function stalling(meanMs, random) {
  const stalls = [];
  return (time) => {
    if (!meanMs) return time;
    for (let end = stalls.at(-1)?.end ?? 1e6; end <= time; ) {
      const start = end - Math.log(1 - random()) * 4 * meanMs;
      end = start - Math.log(1 - random()) * meanMs;
      stalls.push({ start, end });
    }
    return Math.max(time, stalls.findLast(({ start }) => start <= time)?.end ?? time);
  };
}

/** Gives how long `count` calls took, and how many requests were refused. */
export function drain({
  count,
  limiter,
  hint = HINTS.exact,
  limit = {},
  tokensOf = () => 100,
  byTokens = false,
  message = "",
  stallMs = 0,
  lagMs = 15,
  seed = 1,
}) {
  const random = seeded(seed);
  const waiting = Array.from({ length: count }, (_, run) => ({ run: String(run), tokens: tokensOf(random) }));
  const events = [];
  const [client, provider] = [seed + 1_000, seed + 2_000].map((own) => stalling(stallMs, seeded(own)));
  const at = (due, act, side = client) => {
    const time = side(due);
    events.splice(events.findLastIndex((event) => event.time <= time) + 1, 0, { time, act });
  };
  let [gate, now, wakeAt, inFlight, refused, lastAt] = [createGate(), 1e6, 0, 0, 0, 0];

  function arrive(call, pass) {
    const waitMs = limiter(byTokens ? call.tokens : 1, now);
    if (waitMs === 0) lastAt = now;
    at(now + (waitMs > 0 ? 10 : 200), () => {
      const outcome =
        waitMs > 0
          ? { kind: "refused", run: call.run, runningSince: 0, failure: { message, retryAfterMs: hint(waitMs) } }
          : { kind: "answered", run: call.run, size: { input: call.tokens, output: 0 } };
      gate = settleGate(gate, pass, outcome, now);
      inFlight -= 1;
      if (waitMs > 0) refused += 1;
      if (waitMs > 0) waiting.push(call);
      send();
    });
  }

  function send() {
    while (waiting.length > 0 && inFlight < 64) {
      const admission = passGate(gate, { id: waiting[0].run, limit, promptTokens: waiting[0].tokens }, "p", now);
      gate = admission.state;
      if (!admission.grant) {
        if (wakeAt > now) return;
        wakeAt = now + Math.min(admission.waitMs, 1000) + random() * 3;
        return at(wakeAt, send);
      }
      const call = waiting.shift();
      inFlight += 1;
      at(client(now + 1) + 4 + random() * lagMs, () => arrive(call, admission.grant), provider);
    }
  }

  send();
  while (events.length > 0) {
    const event = events.shift();
    now = event.time;
    event.act();
  }
  return { seconds: (lastAt - 1e6) / 1000, refused };
}
