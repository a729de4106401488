// Renders the policy's recovery table for docs/recovery.md. Run it after a build to rewrite that page's table.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const COOLS = { key: "the key", key_on_model: "the key, on that model", model: "the model, once it is left" };

export function recoveryTable({ RECOVERY_TABLE, DEFAULT_RETRY_BUDGETS }) {
  const cell = ({ says, budget }, i) =>
    `${i + 1}. ${says}${budget ? ` (\`${budget}\`: ${DEFAULT_RETRY_BUDGETS[budget]})` : ""}`;
  const rows = [...new Set(Object.values(RECOVERY_TABLE))].map((row) => {
    const reasons = Object.keys(RECOVERY_TABLE).filter((reason) => RECOVERY_TABLE[reason] === row);
    const remedies = row.remedies.map(cell).join("<br>") || "None: a refusal is not shopped around";
    return `| ${reasons.map((reason) => `\`${reason}\``).join(", ")} | ${remedies} | ${COOLS[row.blames] ?? "nothing"} |`;
  });
  return ["| Reason | Remedies, in order | Cools |", "|---|---|---|", ...rows].join("\n");
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const page = new URL("../docs/recovery.md", import.meta.url);
  const table = recoveryTable(await import("../dist/policy.js"));
  writeFileSync(page, readFileSync(page, "utf8").replace(/^\| Reason \| Remedies.*(\n\|.*)*/m, table));
}
