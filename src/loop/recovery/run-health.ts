import {
  bindsWitness,
  type Cooldown,
  type Failure,
  isAboutModel,
  type Lessons,
  type ModelHealth,
  mergeLessons,
  type Witness,
} from "@keelson/policy";
import { fingerprint } from "../../core/hash.ts";
import type { Model } from "../../providers/types.ts";
import type { Key } from "../model/models.ts";
import type { Session } from "../state/session.ts";
import type { HealthBook, Subject } from "./health.ts";

/** Two readings of the clocks differ by a little even when neither was set. */
const LEAST_JUMP_MS = 1_000;

/** The shared health as it concerns one run, on that run's clock, with the lessons that hold for it alone. */
export class RunHealth {
  /** Not stored: a resume may change the options that they are about. */
  #own: Map<string, Lessons> | undefined;
  #witness: Witness | undefined;

  constructor(
    private readonly book: HealthBook,
    private readonly session: Session,
  ) {}

  refresh(): Promise<void> {
    return this.book.refresh();
  }

  of(model: Model, keys: readonly Key[]): ModelHealth {
    const cooldown = (subject: Subject, key: string): Cooldown | undefined =>
      this.#asSeen(this.book.cooldown(subject, model, key));
    const states: ModelHealth["keys"][number][] = [];
    for (const { id, refreshable } of keys) {
      states.push({ id, refreshable, bench: cooldown("key", id), limit: cooldown("key_on_model", id) });
    }
    return { ref: model.ref, cooldown: cooldown("model", ""), keys: states };
  }

  lessonsOf(model: Model): Lessons {
    const own = this.#own?.get(model.ref);
    const lessons = own ? mergeLessons(this.book.lessonsOf(model), own) : this.book.lessonsOf(model);
    const witness = lessons.opensInReasoningFor;
    return witness && this.#binds({ witness }) ? { ...lessons, opensInReasoning: true } : lessons;
  }

  /** The lesson holds back a model's text, so it is everyone's only once a second prompt has shown it. */
  sawUnopenedReasoning(model: Model): Promise<void> {
    const isSecond = this.book.lessonsOf(model).opensInReasoningFor !== undefined;
    return this.book.learn(model, isSecond ? { opensInReasoning: true } : { opensInReasoningFor: this.#identify() });
  }

  /** `failure` is the refusal that taught it. */
  async learn(model: Model, learnt: Lessons, failure: Failure): Promise<void> {
    if (isAboutModel(failure, learnt)) return this.book.learn(model, learnt);
    this.#own ??= new Map();
    this.#own.set(model.ref, mergeLessons(this.#own.get(model.ref) ?? {}, learnt));
  }

  cool(subject: Subject, model: Model, key: string, failure: Failure): Promise<void> {
    return this.book.cool(subject, model, key, failure, this.#identify());
  }

  heal(model: Model, key: string, startedAt: number): Promise<void> | undefined {
    return this.book.heal(model, key, startedAt + this.#jumpMs(), (cooldown) => this.#binds(cooldown));
  }

  #asSeen(cooldown: Cooldown | undefined): Cooldown | undefined {
    if (!cooldown || !this.#binds(cooldown)) return undefined;
    const jumpMs = this.#jumpMs();
    return { ...cooldown, since: cooldown.since - jumpMs, until: cooldown.until - jumpMs };
  }

  #binds(cooldown: Pick<Cooldown, "witness">): boolean {
    return !cooldown.witness || bindsWitness(cooldown, this.#identify());
  }

  /** How far the wall clock has been set since the session was opened. */
  #jumpMs(): number {
    const ms = this.session.wallClock.now() - this.session.clock.now();
    return Math.abs(ms) < LEAST_JUMP_MS ? 0 : ms;
  }

  #identify(): Witness {
    if (this.#witness) return this.#witness;
    const { messages, run } = this.session.state;
    const said = messages.flatMap((message) => (message.role === "user" && !message.note ? message.content : []));
    const content = fingerprint(JSON.stringify([run.request.system, said]), 16);
    this.#witness = { session: this.session.cacheKey.slice(0, 16), content };
    return this.#witness;
  }
}
