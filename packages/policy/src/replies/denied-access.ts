// Replies in which a model says that it cannot reach files. Granite 4.0 350M says so with file tools on offer.

const ABOUT_FILES = /\b(?:files?|folders?|director(?:y|ies)|code(?:base)?|project|repo(?:sitory)?|workspace)\b/i;

/** "I don't have access to the code", "I don't have the ability to edit files". */
const LACKS_MEANS =
  /\bI (?:don't|do not) have (?:direct )?(?:access|(?:the|a|any) (?:ability|capability|means|tools?|way))\b/i;

/** "I'm not able to inspect your package.json file". A refusal opens the same way, but does not ask for the content or its place. */
const CANNOT =
  /\bI(?:'m| am)? (?:not able to|unable to|can't|cannot) (?:directly )?(?:access|browse|edit|inspect|look|modify|open|read|see|view)\b/i;
const ASKS_FOR_CONTENT =
  /\byou (?:can |could )?(?:please )?(?:paste|provide|share|tell me where)\b|\bplease (?:paste|provide|share|tell me where)\b/i;

/** A longer reply has gone on to say something of use. */
const LONGEST_DENIAL = 600;

/** Whether a reply opens by saying that the model has no way to get at files. */
export function deniesFileAccess(text: string): boolean {
  if (text.length > LONGEST_DENIAL) return false;
  const plain = text.trim().replaceAll("’", "'");
  const [opening = ""] = plain.split(/[.!?]\s/, 1);
  if (!ABOUT_FILES.test(opening)) return false;
  return LACKS_MEANS.test(opening) || (CANNOT.test(opening) && ASKS_FOR_CONTENT.test(plain));
}
