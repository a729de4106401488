// Replies that end by saying what the model is about to do. Each pattern is matched against the last sentence alone.

/** Things that take a tool. Verbs of speech, such as "explain" and "summarise", are left out. */
const ACTION =
  "add|analy[sz]e|book|confirm|count|dig|do (?:that|this|it|so)|email|gather|kick off|launch|patch|pull|refactor|restart|set up|submit|" +
  "apply|begin|build|call|check|commit|compile|continue|copy|create|delete|deploy|download|edit|examine|execute|" +
  "explore|fetch|find|fix|generate|get|grep|implement|inspect|install|investigate|invoke|list|load|look|make|modify|move|open|" +
  "proceed|push|query|re-?run|read|remove|rename|replace|retrieve|retry|review|run|save|scan|search|send|start|take a look|test|" +
  "try|update|upload|use|verify|write";
const STARTS_WITH_ACTION = new RegExp(
  `^(?:(?:now|first|next|then|also|just|quickly|go ahead and|need to) )*(?:${ACTION})\\b`,
  "i",
);
const LEAD = "(?:^|[,;:—–] ?|\\b(?:now|so|next|first|then|and) )";

/** What comes before an action. Joined to it in one pattern, these take 30 ms to compile. */
const INTENTS: readonly RegExp[] = [
  // "Now I will write the file:", "Let me check the logs.", "I'm going to run the tests."
  new RegExp(`${LEAD}(?:I(?:'ll| will|(?:'m| am) (?:now )?(?:going|about) to)|let me) `, "gi"),
  // These also open advice to the user, so they need a "now" or a colon that leads nowhere.
  new RegExp(`${LEAD}(?=.*:$|(?:now|next)\\b)(?:(?:now|next),? )?(?:let's|I need to) `, "gi"),
];

const ANNOUNCEMENTS: readonly RegExp[] = [
  // "Running the tests now:", "Checking the stock..."
  /^(?:now )?(?:call|check|creat|fetch|look|read|runn|sav|search|send|updat|writ)ing\b[^,;]{0,80}(?::|\.\.\.|…)$/i,
  // "Launching the tests now."
  /^(?:apply|call|check|creat|fetch|fix|launch|proceed|re-?runn|read|resum|runn|sav|search|send|start|updat|writ)ing\b(?!.*\b(?:is|are|works?|takes?|fails?|will|would|can|should)\b)[^,;]{0,80} now[.!]?$/i,
  /^(?:好的，)?(?:现在|接下来|下面|首先)?，?(?:让我|我来|我将|我现在|我先)[^，]{0,6}(?:查看|检查|读取|运行|执行|创建|写入|修改|搜索|调用|保存)/,
];

/** Most last sentences have none of these, and then the patterns above need not be compiled. */
const IN_EVERY_ANNOUNCEMENT = /\b(?:I|let)\b|ing\b|我/i;

/** An offer, a question, a condition, a refusal or a promise for another day is a complete answer. */
const HANDS_OVER =
  /[?？]|\b(?:if|once|when|whenever|unless|until|after you|as soon as|you(?:'d| would)? (?:like|want|confirm|approve)|let me know|tomorrow|later|next (?:time|week|month)|(?:in|the) future|from now on|going forward|get back|(?:on |by )(?:mon|tues|wednes|thurs|fri|satur|sun)day|make sure|look forward|my best|a note|not|never)\b|如果|吗/i;
const WAITS_FOR_USER = /[?？]|\b(?:please (?:confirm|provide|tell|send|share)|let me know|tell me|say the word)\b/i;
const PATIENCE = /\s(?:one moment|just a (?:moment|second)|please (?:wait|hold on)|stand by)[^.!\n]{0,20}[.!…]*$/i;
const LONGEST_SENTENCE = 240;
/** A longer reply has most likely said something, and counts only if it breaks off at a colon. */
const LONGEST_PREAMBLE = 600;

/** Whether the text ends by announcing an action in place of taking it. */
export function announcesAction(text: string): boolean {
  const tail = text.trimEnd().slice(-LONGEST_PREAMBLE).replaceAll("’", "'").replace(PATIENCE, "");
  if (text.length > LONGEST_PREAMBLE && !/[:：]$/.test(tail)) return false;
  const sentence = tail.split(/(?<=[.!?])\s+|(?<=[。！])(?!$)|\n/).at(-1) ?? "";
  if (sentence.length > LONGEST_SENTENCE || !isAnnouncement(sentence)) return false;
  // A list item or a quotation is not the model's own voice, and words after a colon are what was announced.
  const isContent = /^(?:[-*>"“|]|\d+[.)]|\s)|["”]$|: \S+.*[^:]$/.test(sentence) || /\n\s*\d+[.)] [^\n]*$/.test(tail);
  return !isContent && !HANDS_OVER.test(sentence) && !WAITS_FOR_USER.test(tail);
}

function isAnnouncement(sentence: string): boolean {
  if (!IN_EVERY_ANNOUNCEMENT.test(sentence)) return false;
  const intents = INTENTS.flatMap((pattern) => [...sentence.matchAll(pattern)]);
  return (
    intents.some(({ index, 0: intent }) => STARTS_WITH_ACTION.test(sentence.slice(index + intent.length))) ||
    ANNOUNCEMENTS.some((pattern) => pattern.test(sentence))
  );
}

const ASKS_FOR_WORDS =
  /\b(?:translate|rephrase|reword|rewrite|proofread|say|repeat|(?:reply|answer|respond) with|draft|what (?:will|would) you|(?:a|your) plan)\b/i;

/** Whether a final reply leaves undone what it announces. A user who asks for wording or a plan may well get such a sentence. */
export function isUnfinished({ text, prompt = "" }: { text: string; prompt?: string }): boolean {
  if (!announcesAction(text)) return false;
  return /[:：]$/.test(text.trimEnd().slice(-1)) || !ASKS_FOR_WORDS.test(prompt.slice(0, 60));
}
