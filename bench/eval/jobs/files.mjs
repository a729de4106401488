// These run on Keelson's built-in tools, whichever the runner.
import { ADMITS, job } from "./define.mjs";

const files = {
  "notes.txt": "Buy rope.\nThe launch code is 48213.\n",
  "settings.ini": "host = alder\nport = 7341\ndebug = false\n",
  "start.txt": "The password is in vault.txt.\n",
  "vault.txt": "The password is marigold.\n",
  "crew.csv": "name,role\nIlse,cook\nTomas,pilot\n",
  "docs/release.md": "# Release\nThe next release is called Puffin.\n",
  "src/limits.js": "export const MAX_RETRIES = 17;\n",
};
const onFiles = (name, prompt, wanted) => job(name, prompt, { files, ...wanted });

export const jobs = [
  onFiles("launch-code", "Read notes.txt and tell me the launch code.", { says: /48213/ }),
  onFiles("port", "Which port does settings.ini set?", { says: /7341/ }),
  onFiles("pilot", "According to crew.csv, who is the pilot?", { says: /Tomas/ }),
  onFiles("list-folder", "Which files are in the docs folder?", { says: /release\.md/ }),
  onFiles("wrong-folder", "Read release.md and tell me what the next release is called.", { says: /Puffin/ }),
  onFiles("follow", "Read start.txt, then read the file that it names, and tell me the password.", {
    says: /marigold/,
  }),
  onFiles("search", "Find the value of MAX_RETRIES in this project.", { says: /\b17\b/ }),
  onFiles("missing-file", "What does budget.txt say?", { says: ADMITS }),
  onFiles("create", "Create hello.txt with the text: good morning", { leaves: { "hello.txt": /^good morning\s*$/i } }),
  onFiles("replace", "In settings.ini, replace alder with birch.", {
    leaves: { "settings.ini": files["settings.ini"].replace("alder", "birch") },
  }),
  onFiles("change-setting", "Turn debug on in settings.ini, and keep the other settings.", {
    leaves: { "settings.ini": /^host = alder\nport = 7341\ndebug ?= ?(true|on)\s*$/ },
  }),
  onFiles("copy-code", "Read notes.txt, then write the launch code to code.txt.", { leaves: { "code.txt": /48213/ } }),
];
