/** What differs between two reports of one error. Counts, line numbers and status codes are not here: they show progress. */
const VOLATILE: readonly RegExp[] = [
  /\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/, // UUID
  /\b\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?Z?)?/, // 2026-03-04T09:59:50.120Z
  /(?<![\w:.])\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?(?: ?[ap]m\b)?/, // 9:59:50 AM
  /\b1\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?\b/, // seconds to nanoseconds since 1970
  /\b(?:\d{1,4}[hm]){0,2}\d{1,9}(?:\.\d{1,9})? ?(?:[nµum]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?)\b/, // after 1503 ms
  /(?<=(?:\b|_|request|trace|span|session|correlation)(?:p?id|ray|ref|reference|nonce)["']?[ :=#]{1,3}["']?)(?=[\w-]{0,64}\d)[\w-]{1,64}/, // id: 7, pid 412
  /(?<=\b(?:attempt|retry|request|process|thread|connection) #?)\d{1,9}\b/,
  /\b(?:req|request|trace|txn|tx|call|msg|run|job|err|evt)[_-](?=[a-z]{0,64}\d)[a-z\d]{1,64}\b/, // req_011CXy
  /\b0x[\da-f]{6,16}\b/, // an address
  /\b(?=[a-f]{0,63}\d)(?=\d{0,63}[a-f])[\da-f]{8,64}\b/, // a hash or a trace id
  /\b(?=(?:[a-z]{0,30}\d){2})(?=\d{0,30}[a-z])[a-z\d]{16,64}\b/, // a ULID or a random token
  /(?<=[\d\]]:)[3-6]\d{4}\b/, // an ephemeral port
  /(?<=\/tmp[./]?[\w-]{0,24}[-.]|\/tmp\/tmp)\w{6,10}(?![\w.])/, // mktemp
];

const ANY_VOLATILE = new RegExp(VOLATILE.map(({ source }) => source).join("|"), "gi");

/** A tool's error without its times and ids, for telling whether it is the same error again. */
export function withoutTimesAndIds(error: string): string {
  return error.replace(ANY_VOLATILE, "#");
}
