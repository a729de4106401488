/** Shorter values are placeholders such as "ollama", and hiding them would garble ordinary text. */
const SHORTEST_SECRET = 8;
const PLACEHOLDER =
  /^(sk-)?(lm-?studio|not-?(needed|required)|no-?key(-required|-needed)?|placeholder|anything|whatever)$/i;
const OWN_VARIABLES = /^(KEELSON_TOKEN|KEELSON_DATABASE_URL)$/i;

/** As `process.env`, in a type that needs no Node typings. */
export type Environment = Record<string, string | undefined>;

/** The keys, tokens and URLs that must never reach output, a journal or a tool's process. */
export class Secrets {
  #values: string[] = [];
  readonly #variables = new Set<string>();

  /** Files and folders that hold secrets, which a sandbox hides. */
  readonly paths: string[] = [];

  /** Longest first, so that a secret which holds another is hidden whole. */
  get values(): readonly string[] {
    return this.#values;
  }

  add(value: string | undefined): void {
    if (!value || value.length < SHORTEST_SECRET || PLACEHOLDER.test(value) || this.#values.includes(value)) return;
    this.#values = [...this.#values, value].sort((a, b) => b.length - a.length);
  }

  /** Keeps an environment variable from child processes, however short its value. */
  addVariable(name: string): void {
    this.#variables.add(name);
  }

  redact(text: string): string {
    let clean = text;
    for (const value of this.#values) if (clean.includes(value)) clean = clean.replaceAll(value, "[redacted]");
    return clean;
  }

  /** `env` without the variables that hold a secret. */
  cleanEnv(env: Environment): Environment {
    const isSecret = (name: string, value = ""): boolean =>
      OWN_VARIABLES.test(name) || this.#variables.has(name) || this.#values.some((secret) => value.includes(secret));
    return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isSecret(name, value)));
  }
}
