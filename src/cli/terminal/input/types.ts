/** What a person types: messages, and answers to questions. Both give `undefined` at Ctrl-D or on abort. */
export interface Keyboard {
  /** The next message. One that was entered while nobody was reading has been kept. */
  read(signal?: AbortSignal): Promise<string | undefined>;
  /** An answer, which nothing typed before the question showed can be part of. `show` is called just before. */
  ask(prompt: string, signal: AbortSignal, show?: () => void): Promise<string | undefined>;
  /** Makes text that was typed at a question, and did not answer it, the end of the message that is being written. */
  giveBack(text: string): void;
  close(): void;
}
