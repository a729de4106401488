import { execFileSync } from "node:child_process";
import { availableParallelism, cpus, loadavg, totalmem } from "node:os";

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Three significant digits, or the whole number. */
export function figure(value) {
  return Math.abs(value) >= 100 ? Math.round(value).toLocaleString("en") : value.toPrecision(3);
}

/** A missed target also fails the command. */
export function verdict(holds) {
  if (!holds) process.exitCode = 1;
  return holds ? "holds" : "MISSED";
}

export function printTable(rows) {
  const widths = rows[0].map((_, column) => Math.max(3, ...rows.map((row) => row[column].length)));
  const line = (row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`;
  const rule = widths.map((width) => "-".repeat(width));
  console.log(`\n${[rows[0], rule, ...rows.slice(1)].map(line).join("\n")}`);
}

/** Returns the Node's version. */
export function printMachine(node) {
  const version = execFileSync(node, ["--version"], { encoding: "utf8" }).trim();
  const hardware = `${availableParallelism()} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB`;
  console.log(`Node ${version}, ${process.platform}, ${hardware}, load ${loadavg()[0].toFixed(1)} at the start`);
  return version;
}
