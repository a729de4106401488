// Real jobs on a real model, on Keelson and its peers. `npm run eval -- --help` lists the options.
import { ensureBuilt, step } from "../scripts/prepare.mjs";
import { readOptions } from "./eval/options.mjs";
import { installPeers } from "./harness/install.mjs";

const args = process.argv.slice(2);
const { dist, runners } = readOptions(args);
if (!dist) ensureBuilt();
// The peers need a newer Node than Keelson does.
const node = runners.some((name) => name !== "keelson") ? installPeers() : process.execPath;
step(node, ["bench/eval/main.mjs", ...args], { stdio: "inherit" });
