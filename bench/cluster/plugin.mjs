import { appendFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";

async function act(job, step, ms) {
  appendFileSync(process.env.EFFECTS_FILE, `${JSON.stringify({ job, step, by: process.env.MEMBER_NAME })}\n`);
  await delay(ms);
}

export default {
  tools: [
    {
      name: "effect",
      description: "Leaves a line in a file, then takes its time.",
      parameters: { type: "object" },
      async execute({ job, step, ms }) {
        await act(job, step, ms);
        return `done \0 ${job} ${step}`;
      },
    },
    {
      name: "errand",
      description: "Leaves three lines in the file, with a sleep and two signals between them.",
      parameters: { type: "object" },
      durable: true,
      needsApproval: true,
      async execute({ job, ms, sleepMs }, { step, sleep, waitFor }) {
        await step("open", () => act(job, "open", ms));
        await sleep("cool-off", sleepMs);
        const first = await waitFor("bank");
        await step("note", () => act(job, "note", ms));
        const second = await waitFor("bank", { timeoutMs: 3_600_000 });
        await step("pay", () => act(job, "pay", ms));
        return `paid after ${first} and ${second}`;
      },
    },
    {
      name: "lookup",
      description: "Returns 2 KB.",
      parameters: { type: "object" },
      execute: () => Array.from({ length: 186 }, () => Math.random().toFixed(8)).join(" "),
    },
  ],
};
