const { env } = process;

export const port = Number(env.PORT ?? 3000);
export const appUrl = `http://127.0.0.1:${port}`;
export const databaseUrl = env.DATABASE_URL;
export const dataDir = env.DATA_DIR ?? "data";
export const hasModelKey = Boolean(env.ANTHROPIC_API_KEY || env.OPENAI_API_KEY || env.GEMINI_API_KEY);

export const hasBank = Boolean(env.BANK_URL);
export const bankUrl = env.BANK_URL || `${appUrl}/stand-in-bank`;

// These defaults are public, and are good only for a demo on loopback.
export const bankSecret = env.BANK_SECRET || "demo-bank-secret";
export const cookieSecret = env.COOKIE_SECRET || "demo-cookie-secret";

/** Lets `keelson runs --url` in. Without it, no token does. */
export const operatorToken = env.OPERATOR_TOKEN;
