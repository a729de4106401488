import { loadPartialJson } from "../../core/load-partial-json.ts";
import type { PartialJson } from "../../core/partial-json.ts";
import type { Run } from "../run.ts";
import type { Audience } from "./listener.ts";

/** Also tells of the answer as a value, when the run has an `outputSchema`. Call `end` once the reply is whole. */
export async function withPartialOutput(run: Run, audience: Audience): Promise<Audience & { end(): void }> {
  const { PartialJson } = await loadPartialJson();
  const { cut, answer } = run.session.state.run;
  const begin = (): PartialJson => {
    const json = new PartialJson((output) => run.emit({ type: "output.partial", output }));
    if (cut) json.push(answer);
    return json;
  };
  let partial: PartialJson | undefined;
  return {
    delta(type, text) {
      audience.delta(type, text);
      if (type !== "text.delta") return;
      partial ??= begin();
      partial.push(text);
    },
    takeBack() {
      partial = undefined;
      audience.takeBack();
    },
    end: () => partial?.flush(),
  };
}
