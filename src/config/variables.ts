import type { Secrets } from "../core/secrets.ts";
import { Mistake } from "./mistake.ts";
import type { Expand } from "./shape.ts";

const VARIABLE = /(\$?)\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]{0,1000}))?\}/g;
const SECRET_NAME = /(keys?|token|secret|password|passwd|credentials?|signature|cookie)$|auth(orization)?$|[-_]pat$/i;

export function looksSecret(name: string): boolean {
  return SECRET_NAME.test(name);
}

/** Fills in `${NAME}` and `${NAME:-default}`, and notes the variables that hold secrets. `$${NAME}` stays as text. */
export function expandFrom(env: NodeJS.ProcessEnv, secrets: Secrets): Expand {
  return (text, path) =>
    text.replace(VARIABLE, (whole, escaped: string, name: string, fallback: string | undefined) => {
      if (escaped) return whole.slice(1);
      const value = Object.hasOwn(env, name) ? env[name]?.trim() : undefined;
      if (!value && fallback !== undefined) return fallback;
      if (!value) {
        const state = value === undefined ? "not set" : "empty";
        const cure = `Set it, or write $${whole} to keep the text as it is.`;
        throw new Mistake(path, `uses the variable ${name}, which is ${state}. ${cure}`);
      }
      if (looksSecret(name)) secrets.add(value);
      if (looksSecret(name) || path.at(-2) === "keys") secrets.addVariable(name);
      return value;
    });
}
