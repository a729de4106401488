export type McpServerConfig = (
  | { type?: "stdio"; command: string; args?: string[]; env?: Record<string, string>; cwd?: string }
  | {
      type?: "http" | "streamable-http" | "sse";
      url: string;
      headers?: Record<string, string>;
      /** `false` never uses a stored sign-in. */
      oauth?: boolean | McpOAuthConfig;
    }
) & {
  /** Skips approval for every tool of the server, or for the named ones. */
  trust?: boolean | string[];
  /** The server's own names for its tools. `*` stands for any text. */
  include?: string[];
  exclude?: string[];
  /** No run starts without it. */
  required?: boolean;
  /** `false` keeps the server's instructions out of the system prompt. */
  instructions?: boolean;
  disabled?: boolean;
  timeoutMs?: number;
  startTimeoutMs?: number;
};

export interface McpOAuthConfig {
  /** For an authorization server that does not register clients by itself. */
  clientId?: string;
  clientSecret?: string;
  /** Separated by spaces. Replaces what the server asks for. */
  scope?: string;
  /** The port of `http://127.0.0.1:PORT/callback`. Any free one by default. */
  callbackPort?: number;
}
