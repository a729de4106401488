import {
  blame,
  type Cooldown,
  type Decision,
  type Failure,
  type Lessons,
  mergeLessons,
  type Witness,
} from "@keelson/policy";
import type { Clock } from "../../core/clock.ts";
import { fingerprint } from "../../core/hash.ts";
import type { Model } from "../../providers/types.ts";
import type { HealthRecord, HealthStore } from "../../store/types.ts";

/** Servers get upgraded and restarted with other settings, so a lesson is learnt again after a while. */
const LESSON_LIFE_MS = 6 * 60 * 60_000;
/** How far the clocks of two machines may differ. */
const CLOCK_SKEW_MS = 60_000;
const SUBJECTS = ["key", "key_on_model", "model"] as const;
const NO_LESSONS: Lessons = Object.freeze({});

export type Subject = NonNullable<Decision["cools"]>;
type Binds = (cooldown: Cooldown) => boolean;
type Change = (record: HealthRecord | undefined) => HealthRecord | undefined;

/** Cooldowns and lessons in the terms of models and keys. Trouble with their store never stops a run. */
export class HealthBook {
  #records: ReadonlyMap<string, HealthRecord> = new Map();
  /** What the store would not take still holds in this process. */
  readonly #unsaved = new Map<string, HealthRecord | undefined>();
  readonly #servers = new WeakMap<Model, string>();

  constructor(
    private readonly store: HealthStore,
    private readonly clock: Clock,
  ) {}

  async refresh(): Promise<void> {
    try {
      this.#records = await this.store.read();
    } catch {
      // The last reading stands.
    }
  }

  cooldown(subject: Subject, model: Model, key: string): Cooldown | undefined {
    return this.#isBlank() ? undefined : this.#cooldownIn(this.#get(this.#idOf(subject, model, key)));
  }

  lessonsOf(model: Model): Lessons {
    return this.#isBlank() ? NO_LESSONS : this.#lessonsIn(this.#get(this.#idOf("lessons", model, "")));
  }

  cool(subject: Subject, model: Model, key: string, failure: Failure, witness: Witness): Promise<void> {
    return this.#update(this.#idOf(subject, model, key), (record) => ({
      kind: "cooldown",
      provider: model.provider.name,
      ...(subject !== "model" && key && { key }),
      ...(subject !== "key" && { model: model.ref }),
      ...blame(this.#cooldownIn(record), failure, witness, this.clock.now()),
      status: failure.status,
      message: failure.message,
    }));
  }

  learn(model: Model, learnt: Lessons): Promise<void> {
    return this.#update(this.#idOf("lessons", model, ""), (record) => ({
      kind: "lessons",
      provider: model.provider.name,
      model: model.ref,
      lessons: mergeLessons(this.#lessonsIn(record), learnt),
      until: this.clock.now() + LESSON_LIFE_MS,
    }));
  }

  /** A success clears the cooldowns that began before its request did, and disputes those that bind only another. */
  heal(model: Model, key: string, startedAt: number, binds: Binds): Promise<void> | undefined {
    return this.#isBlank() ? undefined : this.#heal(model, key, startedAt, binds);
  }

  async #heal(model: Model, key: string, startedAt: number, binds: Binds): Promise<void> {
    const healed: Change = (record) => {
      if (record?.kind !== "cooldown") return record;
      if (!binds(record)) return record.disputed ? record : { ...record, disputed: true };
      return record.since <= startedAt || !this.#cooldownIn(record) ? undefined : record;
    };
    for (const subject of SUBJECTS) {
      const id = this.#idOf(subject, model, key);
      const record = this.#get(id);
      if (healed(record) !== record) await this.#update(id, healed);
    }
  }

  /** One name may mean different servers in different configs that share a store. */
  #idOf(subject: Subject | "lessons", model: Model, key: string): string {
    const server = this.#servers.get(model) ?? `${model.provider.name} ${fingerprint(model.provider.baseUrl)}`;
    this.#servers.set(model, server);
    if (subject === "lessons") return `lessons ${server} ${model.id} ${model.contextWindow ?? ""}`;
    return `${subject} ${server} ${subject === "model" ? "" : key} ${subject === "key" ? "" : model.id}`;
  }

  #isBlank(): boolean {
    return this.#records.size === 0 && this.#unsaved.size === 0;
  }

  #get(id: string): HealthRecord | undefined {
    return (this.#unsaved.has(id) ? this.#unsaved : this.#records).get(id);
  }

  /** One that began in the future was made before the clock was set back, and would last that much longer. */
  #cooldownIn(record: HealthRecord | undefined): Cooldown | undefined {
    return record?.kind === "cooldown" && record.since <= this.clock.now() + CLOCK_SKEW_MS ? record : undefined;
  }

  #lessonsIn(record: HealthRecord | undefined): Lessons {
    return record?.kind === "lessons" && record.until > this.clock.now() ? record.lessons : NO_LESSONS;
  }

  async #update(id: string, change: Change): Promise<void> {
    try {
      await this.store.update(id, (record) => change(this.#unsaved.has(id) ? this.#unsaved.get(id) : record));
      this.#unsaved.delete(id);
    } catch {
      this.#unsaved.set(id, change(this.#get(id)));
    }
  }
}
