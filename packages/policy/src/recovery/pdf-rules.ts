import type { Rule } from "./situation.ts";

const PAYLOAD_TOO_LARGE = 413;
const NAMES_FILES =
  /\b(?:pdfs?|documents?|files?|input_file|file_data|file_url)\b|content(?:\[\d*\])?[. ]type|part type|media.?type/i;
/** Said of every PDF, and not of this one's size or damage. */
const TAKES_NONE =
  /(?:not|n't) support (?:\w+ )?(?:pdf|document|file)s?(?: input| content| part)?s?(?:[.,;]|$)|unknown variant \W?(?:file|document)\b|only .{0,40}(?:parts|types) are supported/i;

export const sendRefusedPdfAsText: Rule = {
  says: "send the text of refused PDFs, and keep to that in this session",
  plan({ failure: { message, status }, request }) {
    const takesNone = TAKES_NONE.test(message);
    if (!request.hasPdf || !(takesNone || status === PAYLOAD_TOO_LARGE || NAMES_FILES.test(message))) return undefined;
    return { action: "portable_history", only: "pdfs", ...(takesNone && { learns: { takesNoPdf: true } }) };
  },
};

export const sendSuspectPdfAsText: Rule = {
  says: "send the text of PDFs, and keep to that in this session",
  plan: ({ request }) => (request.hasPdf ? { action: "portable_history", only: "pdfs" } : undefined),
};
