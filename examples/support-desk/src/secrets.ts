import { createHash, timingSafeEqual } from "node:crypto";

const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

/** Takes the same time wherever the two differ. */
export const isSame = (given: string, secret: string): boolean => timingSafeEqual(digest(given), digest(secret));
