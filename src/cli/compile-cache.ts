/** From Node 22 on, keeps compiled code for the next start. Not in Node's own folder for it, where others can write. */
export function keepCompiledCode(env: NodeJS.ProcessEnv): void {
  const { enableCompileCache } = process.getBuiltinModule("node:module") as {
    enableCompileCache?(folder: string): void;
  };
  const caches = env.XDG_CACHE_HOME || env.LOCALAPPDATA || (env.HOME && `${env.HOME}/.cache`);
  if (caches) enableCompileCache?.(`${caches}/keelson`);
}
