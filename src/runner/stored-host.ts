// What the scheduler of stored runs gets from the runner.
import type { Log } from "../core/log.ts";
import { textContent } from "../core/messages.ts";
import type { StoredRequest } from "../core/run.ts";
import type { Plan } from "../scheduler/plan.ts";
import type { Host } from "../scheduler/stored/context.ts";
import type { JobInput, JobResume } from "../store/inbox.ts";
import { describeTool } from "../tools/define.ts";
import { execute } from "./execution/execute.ts";
import { LiveRun } from "./execution/live-run.ts";
import type { Generation } from "./generation.ts";
import { imagePart } from "./inputs/images.ts";

export function hostOf(current: () => Generation, log: Log, deleteSession: Host["deleteSession"]): Host {
  const { store, clock } = current();
  return {
    store,
    clock,
    log,
    deleteSession,
    settings: () => current().settings,

    execute(plan) {
      const generation = current();
      const { runId = "", sessionId, stored } = plan;
      const liveRun = new LiveRun(runId, sessionId, generation.settings.queue.maxPerSession, stored?.lastSeq);
      liveRun.listen(generation.onEvent);
      liveRun.listen(stored?.onEvent);
      return execute(generation, { ...fromFormat1(plan), live: {} }, liveRun);
    },

    schemaOf({ agent }, name) {
      const { agents, tools } = current();
      const toolbox = agent === undefined ? tools.own : agents.find(agent)?.toolbox;
      const tool = toolbox?.tools.get(name) ?? toolbox?.external.get(name);
      return tool && describeTool(tool).schema;
    },
  };
}

/** Format 1 held images as URLs, a chat client's tools as `externalTools`, and what it said after them as `said`. */
function fromFormat1(plan: Plan): Plan {
  const mark = plan.stored?.chatMark;
  const withClientTools = <Options extends StoredRequest>({ externalTools, ...options }: Options): Options =>
    ({
      ...options,
      ...(externalTools && { [mark ? "clientTools" : "externalTools"]: externalTools }),
    }) as unknown as Options;
  let input: JobInput | undefined;
  let resume: JobResume | undefined;
  if (plan.input) {
    const { images = [], attachments = [], ...rest } = withClientTools(plan.input);
    input = { ...rest, attachments: [...images.map(imagePart), ...attachments] };
  }
  if (plan.resume) {
    const { said, ...rest } = withClientTools<JobResume & { said?: string }>(plan.resume);
    resume = said && mark ? { ...rest, messages: [{ id: mark.asked, content: textContent(said) }] } : rest;
  }
  return { ...plan, input, resume };
}
