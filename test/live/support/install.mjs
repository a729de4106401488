// Fetches the model server and the model once, into the user's cache, where every checkout finds them.
import { spawnSync } from "node:child_process";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { CHECKPOINT_FILES, convertToGguf } from "./gguf.mjs";

const MODEL = "ibm-granite/granite-4.0-350m";

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "keelson-live");
const HUB = process.env.HF_ENDPOINT || "https://huggingface.co";

const isOnPath = (program) => spawnSync(program, ["--version"]).status === 0;

/** The path of llama-server: the cached one, one on PATH, or a new one from conda-forge. */
export function installServer() {
  const prefix = join(CACHE, "llama");
  const cached = join(prefix, "bin", "llama-server");
  if (existsSync(cached)) return cached;
  if (isOnPath("llama-server")) return "llama-server";
  const installer = ["micromamba", "mamba", "conda"].find(isOnPath);
  if (!installer) {
    throw new Error("The live suite needs llama-server on PATH, or micromamba to install it. Install either.");
  }

  console.error(`Installing llama.cpp from conda-forge into ${prefix}`);
  const build = process.platform === "linux" ? "llama.cpp=*=cpu*" : "llama.cpp";
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge", build];
  if (spawnSync(installer, args, { stdio: "inherit" }).status !== 0) {
    throw new Error(`${installer} could not install llama.cpp. Put a llama-server on PATH instead.`);
  }
  return cached;
}

async function download(url, target) {
  if (existsSync(target)) return;
  const response = await fetch(url);
  if (!response.ok) {
    throw new Error(`${url} answered ${response.status}. Set KEELSON_LIVE_GGUF to a model file instead.`);
  }
  await pipeline(response.body, createWriteStream(`${target}.part`));
  await rename(`${target}.part`, target);
}

/** The path of the model's GGUF file. */
export async function installModel() {
  const folder = join(CACHE, basename(MODEL));
  const file = `${folder}.gguf`;
  if (existsSync(file)) return file;

  console.error(`Downloading ${MODEL} and converting it to ${file}`);
  await mkdir(folder, { recursive: true });
  for (const name of CHECKPOINT_FILES) await download(`${HUB}/${MODEL}/resolve/main/${name}`, join(folder, name));
  await convertToGguf(folder, file);
  await rm(folder, { recursive: true });
  return file;
}
