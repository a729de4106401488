import type { Rule } from "./situation.ts";

/** From this limit up, a quarter is left free, so that the next image is not refused in its turn. */
const ROOMY_LIMIT = 8;

export const dropOldImages: Rule = {
  says: "when there are too many images, replace the oldest with a note",
  budget: "imageDrops",
  plan({ failure: { tooManyImages }, request: { imageCount = 0 } }) {
    if (!tooManyImages || imageCount < 2) return undefined;
    const { limit = Infinity } = tooManyImages;
    // With no limit named, or one that the provider counts in another way, half are kept.
    if (limit >= imageCount) return { action: "remove_images", which: "old", keep: Math.floor(imageCount / 2) };
    return { action: "remove_images", which: "old", keep: limit < ROOMY_LIMIT ? limit : Math.floor(limit * 0.75) };
  },
};
