import { PERMISSIONS, type TokenCaller } from "../core/callers.ts";
import { cleanKey } from "./pasted.ts";
import { label } from "./run-shape.ts";
import * as is from "./shape.ts";

export const CALLER_FIELDS = {
  name: is.about("Stored with its runs and its decisions.", label),
  tenant: is.about("It sees only this tenant's sessions.", label),
  agents: is.about("The only agents that it may run, the first by default.", is.list(label)),
  can: is.about('"run" and "read" by default.', is.list(is.oneOf(...PERMISSIONS))),
};

export const tokenCaller = is.object<TokenCaller>(
  {
    token: is.cleaned("a token of plain ASCII characters", cleanKey),
    ...CALLER_FIELDS,
    context: is.about("For the tools and hooks of its runs.", is.anyObject),
  },
  { required: ["token", "name"], aliases: { permissions: "can", agent: "agents" } },
);
