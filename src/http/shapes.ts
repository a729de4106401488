// Shapes that only requests need.
import { Mistake } from "../config/mistake.ts";
import * as is from "../config/shape.ts";
import { imagePartOf } from "../core/images.ts";
import { isObject, type JsonObject } from "../core/json.ts";

export const anything: is.Shape = { expected: "any value", json: () => ({}), read: (value) => value };

export const words = is.cleaned("text that is not empty", (text) => (text.trim() ? text : undefined));

/** For another's format, which grows: `null` counts as absent, and unknown keys are left out. */
export function lenient(fields: Record<string, is.Shape>, required: string[] = []): is.Shape {
  const strict = is.object(fields, { required });
  return {
    ...strict,
    json: () => ({ ...strict.json(), additionalProperties: true }),
    read(value, path, expand) {
      if (!isObject(value)) return strict.read(value, path, expand);
      const known: JsonObject = {};
      for (const key of Object.keys(value))
        if (value[key] !== null && Object.hasOwn(fields, key)) known[key] = value[key];
      return strict.read(known, path, expand);
    },
  };
}

export function nonEmptyList(item: is.Shape): is.Shape {
  const list = is.list(item);
  return {
    ...list,
    json: () => ({ ...list.json(), minItems: 1 }),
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

/** Like `lenient`, but unknown keys are kept, to be passed on. */
export function keeping(fields: Record<string, is.Shape>, required: string[] = []): is.Shape {
  const known = lenient(fields, required);
  return {
    ...known,
    read(value, path, expand) {
      const checked = known.read(value, path, expand) as JsonObject;
      const others = Object.entries(value as JsonObject).filter(
        ([key, inner]) => inner !== null && !Object.hasOwn(fields, key),
      );
      return others.length > 0 ? { ...checked, ...Object.fromEntries(others) } : checked;
    },
  };
}

/** An object whose `type` says which shape it has. */
export function byType(shapes: Record<string, is.Shape>, otherwise = keeping({ type: is.text }, ["type"])): is.Shape {
  const known = new Map<unknown, is.Shape>(Object.entries(shapes));
  return {
    expected: "an object",
    json: () => ({ anyOf: [...new Set([...known.values(), otherwise])].map((shape) => shape.json()) }),
    read: (value, path, expand) => ((isObject(value) && known.get(value.type)) || otherwise).read(value, path, expand),
  };
}

export function textOrList(item: is.Shape): is.Shape {
  return is.either(is.text, is.list(item), Array.isArray);
}

export const file = is.about(
  "A PDF, an image or a text file: a `data:` or `https:` URL, or `{ data, mimeType, name }` with `data` in base64.",
  is.either(is.text, is.object({ data: is.text, url: is.text, mimeType: is.text, name: is.text }), isObject),
);
