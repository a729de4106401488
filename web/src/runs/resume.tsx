import type { JSX } from "preact";
import type { RunRequest } from "../../../src/core/run.ts";
import { useCaller } from "../data/caller.ts";
import { Dialog } from "../parts/dialog.tsx";

const LIMITS = [
  { name: "maxSteps", label: "Steps", unit: 1, step: "1" },
  { name: "maxTokens", label: "Tokens", unit: 1, step: "1" },
  { name: "maxCostUsd", label: "Dollars", unit: 1, step: "any" },
  { name: "maxDurationMs", label: "Minutes", unit: 60_000, step: "1" },
] as const;

function changesIn(fields: FormData): RunRequest {
  const model = String(fields.get("model") ?? "").trim();
  const limits = LIMITS.flatMap(({ name, unit }) =>
    fields.get(name) ? [[name, Number(fields.get(name)) * unit]] : [],
  );
  return { ...(model && { model }), ...(limits.length > 0 && { limits: Object.fromEntries(limits) }) };
}

interface Props {
  title: string;
  resume(changes: RunRequest): Promise<unknown>;
  onClose(): void;
}

export function ResumeDialog({ title, resume, onClose }: Props): JSX.Element {
  const { models, needsAgent, may } = useCaller();
  return (
    <Dialog
      title={title}
      choices={[{ label: "Resume", tone: "primary", act: (fields) => resume(changesIn(fields)) }]}
      onClose={onClose}
    >
      <p class="faint">
        What you leave empty stays as it was. A limit is for the whole run.{" "}
        {may("admin")
          ? "You can go above an agent's own, up to the config's."
          : "Only an admin can go above an agent's own, and nobody above the config's."}
      </p>
      {!needsAgent && (
        <label class="field">
          Model
          <input name="model" list="models" placeholder="provider/model" autocomplete="off" spellcheck={false} />
        </label>
      )}
      <datalist id="models">
        {models.map((model) => (
          <option key={model} value={model} />
        ))}
      </datalist>
      <div class="fields">
        {LIMITS.map(({ name, label, step }) => (
          <label key={name} class="field">
            {label} at most
            <input name={name} type="number" min={0} step={step} />
          </label>
        ))}
      </div>
    </Dialog>
  );
}
