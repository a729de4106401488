import { checkRunRequest } from "../../config/run-shape.ts";
import { Chat } from "../chat/chat.ts";
import { GUIDE } from "../chat/commands.ts";
import { defineCommand } from "../command.ts";
import {
  AGENT_FLAGS,
  CONTEXT_FLAG,
  LIMIT_FLAGS,
  limitsOf,
  PLACE_FLAGS,
  PROMPT_FLAGS,
  SESSION_FLAGS,
} from "../flags.ts";
import { chosenSession } from "../history.ts";
import { say } from "../output.ts";
import { loadSettings, requireModel } from "../settings.ts";
import { withStore } from "../store.ts";
import { withWorkbench } from "../workbench.ts";

export default defineCommand({
  usage: ["[options]"],
  about: `A conversation: each message is a run in one session. Piped in, each line is a message.\n\n${GUIDE}`,
  flags: { ...SESSION_FLAGS, ...AGENT_FLAGS, ...PROMPT_FLAGS, ...CONTEXT_FLAG, ...LIMIT_FLAGS, ...PLACE_FLAGS },
  async run(flags) {
    const request = checkRunRequest({ system: flags.system, thinking: flags.thinking, limits: limitsOf(flags) });
    const settings = await loadSettings(flags);
    const model = requireModel(settings);
    if (flags.model) request.model = model;
    return withStore(flags, async (store) => {
      const session = await chosenSession(flags, settings, store, say);
      return withWorkbench(flags, { settings, store }, ({ runner, withContext }) =>
        new Chat(runner, { ...flags, session }, { ...request, system: withContext(request.system) }).converse(),
      );
    });
  },
});
