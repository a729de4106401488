import { spawnSync } from "node:child_process";

/** Runs an installer where the user can see it, and says whether it worked. */
export function runInstaller(command, ...args) {
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  return spawnSync(command, args, { stdio: ["ignore", 2, 2], env }).status === 0;
}

/** Works only for root on Debian and its relatives. */
export function aptInstall(...names) {
  return (
    process.getuid?.() === 0 &&
    runInstaller("apt-get", "update", "-qq") &&
    runInstaller("apt-get", "install", "-y", "-qq", "--no-install-recommends", ...names)
  );
}
