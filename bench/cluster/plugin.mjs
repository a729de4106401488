import { appendFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";

export default {
  tools: [
    {
      name: "effect",
      description: "Leaves a line in a file, then takes its time.",
      parameters: { type: "object" },
      async execute({ job, step, ms }) {
        appendFileSync(process.env.EFFECTS_FILE, `${JSON.stringify({ job, step, by: process.env.MEMBER_NAME })}\n`);
        await delay(ms);
        return `done \0 ${job} ${step}`;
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
