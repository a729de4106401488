// Shapes that only requests need.
import { Mistake } from "../config/mistake.ts";
import * as is from "../config/shape.ts";
import { imagePartOf } from "../core/images.ts";
import { isObject } from "../core/json.ts";

export const anything: is.Shape = { expected: "any value", json: {}, read: (value) => value };

export const words = is.cleaned("text that is not empty", (text) => (text.trim() ? text : undefined));

/** For another's format, which grows: `null` counts as absent, and unknown keys are left out. */
export function lenient(fields: Record<string, is.Shape>, required: string[] = []): is.Shape {
  const strict = is.object(fields, { required });
  return {
    ...strict,
    json: { ...strict.json, additionalProperties: true },
    read(value, path, expand) {
      const isKnown = ([key, inner]: [string, unknown]): boolean => inner !== null && Object.hasOwn(fields, key);
      const known = isObject(value) ? Object.fromEntries(Object.entries(value).filter(isKnown)) : value;
      return strict.read(known, path, expand);
    },
  };
}

export function nonEmptyList(item: is.Shape): is.Shape {
  const list = is.list(item);
  return {
    ...list,
    json: { ...list.json, minItems: 1 },
    read(value, path, expand) {
      if (Array.isArray(value) && value.length === 0) throw new Mistake(path, "must not be empty.");
      return list.read(value, path, expand);
    },
  };
}

/** The gateway fetches nothing and reads no file: an `https:` URL goes to the provider as it is. */
export const imageUrl = is.cleaned("an https: URL, or a data: URL of an image in base64", (text) =>
  imagePartOf(text.trim()) ? text.trim() : undefined,
);
