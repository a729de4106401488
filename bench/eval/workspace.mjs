// A folder of files, with Keelson's built-in tools on it in a form that any runner can call.
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";

/** The folder's path can reach the model, so it is the same for every job that is given the same `place`. */
export async function openWorkspace({ files, keelson, without, place }) {
  const cwd = join(tmpdir(), `keelson-eval-${place}`);
  await rm(cwd, { recursive: true, force: true });
  await mkdir(cwd);
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(cwd, name)), { recursive: true });
    await writeFile(join(cwd, name), content);
  }
  // No model gets a shell on the machine that measures it.
  const builtins = keelson.builtinTools({ cwd }).filter(({ name }) => name !== "exec" && !without.includes(name));

  return {
    builtins,
    tools: builtins.map((tool) => {
      const { name, description, parameters } = tool;
      return { name, description, parameters, execute: (args) => callAlone(keelson, tool, args) };
    }),

    /** Returns the files as the job left them. */
    async close() {
      const left = {};
      for (const entry of await readdir(cwd, { recursive: true, withFileTypes: true })) {
        const path = join(entry.parentPath, entry.name);
        if (entry.isFile()) left[relative(cwd, path).replaceAll("\\", "/")] = await readFile(path, "utf8");
      }
      await rm(cwd, { recursive: true });
      return left;
    },
  };
}

/** A built-in tool needs a run around it, so a peer's call becomes a scripted run of that one call. */
async function callAlone({ createRunner, memoryStore, scriptedTransport }, tool, args) {
  const transport = scriptedTransport({ script: [{ calls: [{ name: tool.name, args }] }, "Done."] });
  const config = { ...transport.config, tools: { approval: "allow" } };
  const runner = await createRunner({ config, transport, tools: [tool], store: memoryStore(), env: {} });
  await runner.run({ prompt: "Call it." });
  await runner.close();
  return transport.requests[1].messages.at(-1).text;
}
