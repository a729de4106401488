import { PERMISSIONS, type TokenCaller } from "../core/callers.ts";
import { cleanKey } from "./pasted.ts";
import { label } from "./run-shape.ts";
import * as is from "./shape.ts";

export const CALLER_FIELDS = {
  name: is.about("The caller's name, which is stored with its runs and its decisions.", label),
  tenant: is.about("The caller sees only this tenant's sessions.", label),
  agents: is.about("The only agents that it may run, the first by default.", is.list(label)),
  can: is.about('Its permissions, "run" and "read" by default.', is.list(is.oneOf(...PERMISSIONS))),
};

export const tokenCaller = is.object<TokenCaller>(
  () => ({
    token: is.about(
      "What the caller sends as its bearer token.",
      is.cleaned("a token of plain ASCII characters", cleanKey),
    ),
    ...CALLER_FIELDS,
    context: is.about("Handed to the tools and hooks of its runs.", is.anyObject),
  }),
  { required: ["token", "name"], aliases: { permissions: "can", agent: "agents" } },
);
