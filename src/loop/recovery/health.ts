import {
  type Cooldown,
  type Decision,
  type Failure,
  type Lessons,
  type ModelHealth,
  mergeLessons,
  nextCooldown,
} from "@keelson/policy";
import type { Clock } from "../../core/clock.ts";
import { fingerprint } from "../../core/hash.ts";
import type { Model } from "../../providers/types.ts";
import type { HealthRecord, HealthStore } from "../../store/types.ts";
import type { Key } from "../model/models.ts";

/** Servers get upgraded and restarted with other settings, so a lesson is learnt again after a while. */
const LESSON_LIFE_MS = 6 * 60 * 60_000;
const NO_LESSONS: Lessons = Object.freeze({});

type Subject = NonNullable<Decision["cools"]>;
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

  of(model: Model, keys: readonly Key[]): ModelHealth {
    return {
      ref: model.ref,
      cooldown: this.#cooldown("model", model, ""),
      keys: keys.map(({ id, refreshable }) => ({
        id,
        refreshable,
        bench: this.#cooldown("key", model, id),
        limit: this.#cooldown("key_on_model", model, id),
      })),
    };
  }

  lessonsOf(model: Model): Lessons {
    return this.#isBlank() ? NO_LESSONS : this.#lessonsIn(this.#get(this.#idOf("lessons", model, "")));
  }

  cool(subject: Subject, model: Model, key: string, failure: Failure): Promise<void> {
    return this.#update(this.#idOf(subject, model, key), (record) => ({
      kind: "cooldown",
      provider: model.provider.name,
      ...(subject !== "model" && key && { key }),
      ...(subject !== "key" && { model: model.ref }),
      ...nextCooldown(record?.kind === "cooldown" ? record : undefined, failure, this.clock.now()),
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

  /** A success clears the cooldowns that began before its request did. */
  async heal(model: Model, key: string, startedAt: number): Promise<void> {
    const isOver = (record: HealthRecord | undefined): boolean =>
      record?.kind === "cooldown" && record.since <= startedAt;
    for (const subject of ["key", "key_on_model", "model"] as const) {
      if (!this.#cooldown(subject, model, key)) continue;
      await this.#update(this.#idOf(subject, model, key), (record) => (isOver(record) ? undefined : record));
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

  #cooldown(subject: Subject, model: Model, key: string): Cooldown | undefined {
    const record = this.#isBlank() ? undefined : this.#get(this.#idOf(subject, model, key));
    return record?.kind === "cooldown" ? record : undefined;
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
