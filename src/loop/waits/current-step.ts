// Which durable step, if any, the code that is running was called from.
import { asyncHooks } from "../../core/node.ts";

interface Step {
  /** The execution of the tool that the step belongs to. */
  replay: object;
  name: string;
}

const current = new (asyncHooks().AsyncLocalStorage)<Step>();
let running = 0;

export async function asStep<Value>(step: Step, work: () => Value): Promise<Awaited<Value>> {
  running++;
  try {
    return await current.run(step, work);
  } finally {
    // While it is on, it slows every promise of the process.
    if (--running === 0) current.disable();
  }
}

export function currentStepOf(replay: object): string | undefined {
  const step = current.getStore();
  return step?.replay === replay ? step.name : undefined;
}
