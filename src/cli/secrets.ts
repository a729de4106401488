import { Secrets } from "../core/secrets.ts";
import { hideInOutput } from "./output.ts";

let known = new Secrets();

/** From now on these never reach the output, nor do those that are added to them later. */
export function hideSecrets(more: Secrets): void {
  for (const value of known.values) more.add(value);
  known = more;
  hideInOutput(known);
}

export function hideSecret(value: string | undefined): void {
  known.add(value);
  hideInOutput(known);
}
