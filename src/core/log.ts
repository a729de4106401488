/** Writes one line of the operator's log. Fields hold no prompts. */
export type Log = (level: "info" | "warn" | "error", event: string, fields?: Record<string, unknown>) => void;
