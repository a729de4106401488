import { messageOf } from "../../../src/core/errors.ts";
import { type Action, useAction } from "../data/action.ts";
import { ApiError } from "../data/api.ts";

/** A card goes when its wait is over, so what came of an answer is said by the page. */
export interface Answered {
  done?: string;
  refusal?: unknown;
}

export interface Answering extends Omit<Action, "perform"> {
  /** `done` says in words what `send` does. */
  answer(done: string, send: () => Promise<unknown>): Promise<void>;
}

export function useAnswering(onAnswer: (how: Answered) => void): Answering {
  const { perform, ...state } = useAction();
  const answer: Answering["answer"] = (done, send) =>
    perform(async () => {
      try {
        await send();
        onAnswer({ done });
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 409)) throw error;
        onAnswer({ refusal: error });
      }
    });
  return { ...state, answer };
}

export function readJson(text: string, what: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`${what} must be JSON, where text is in double quotes. ${messageOf(error)}`);
  }
}
