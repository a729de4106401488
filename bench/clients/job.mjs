// The job: find a code with a tool, and say it. The first try of each step breaks off in the middle of its reply.
export const PROMPT = "What is the code of the front door? It is in code.txt.";
export const CODE = "walnut-4711";
export const ANSWER = `The code is ${CODE}.`;
export const BROKEN = "These words must reach nobody";

/** By the tool that a client offers. */
const ARGUMENTS = {
  lookup: { door: "front" },
  exec_command: { cmd: "cat code.txt" },
  read: { filePath: "code.txt" },
};

export function scriptOf(faults) {
  let tries = 0;
  return ({ tools, messages }) => {
    const name = tools.find((offered) => offered in ARGUMENTS);
    // Such as a request for a title.
    if (!name) return "Door code";
    if (tries++ % 2 === 0) return faults.cut({ reasoning: "Let me see.", text: BROKEN });
    const result = messages.findLast(({ role }) => role === "tool");
    if (result) return result.text.includes(CODE) ? ANSWER : `The tool failed: ${result.text}`;
    return { reasoning: "A tool has it.", text: "Looking.", calls: [{ name, args: ARGUMENTS[name] }] };
  };
}
