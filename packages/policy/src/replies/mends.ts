export type Mend = "duplicate_call" | "quoted_arguments" | "garbled_name" | "reasoning_in_text";

/** What is put right in a reply with no further request. A `habit` of a server is reported once for each model in a run. */
export const MENDS: Readonly<Record<Mend, { action: string; says: string; habit: boolean }>> = {
  duplicate_call: { action: "run_once", says: "The reply held identical calls, of which one is run.", habit: false },
  quoted_arguments: {
    action: "unquote",
    says: "A call's arguments came quoted, wrapped or more than once.",
    habit: true,
  },
  garbled_name: { action: "rename", says: "A tool's name came with markup around it.", habit: true },
  reasoning_in_text: { action: "separate", says: "The reply's text held reasoning.", habit: true },
};
