// Who is behind an HTTP request.
export const PERMISSIONS = ["run", "read", "signal", "approve", "admin"] as const;

export type Permission = (typeof PERMISSIONS)[number];

export interface Caller {
  /** Stored with the runs that it starts, and as `by` with its decisions. */
  name: string;
  /** To a caller who is not an admin, the sessions of any other tenant do not exist. */
  tenant?: string;
  /** JSON, for the tools and hooks of the runs that it starts. */
  context?: unknown;
  /** The only agents that it may run. It gets the first unless it names another. */
  agents?: readonly string[];
  /** `run` and `read` by default. */
  can?: readonly Permission[];
}

export interface TokenCaller extends Caller {
  token: string;
}
