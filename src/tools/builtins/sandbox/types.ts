import type { Launcher } from "../environment/command.ts";

/** A command as it must be started to run inside the sandbox. */
export interface Confined {
  script: string;
  launcher?: Launcher;
}
