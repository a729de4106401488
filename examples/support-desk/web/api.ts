/** A GET, or with a body a POST. A refusal is thrown with the server's own words. */
export async function api<Answer>(path: string, body?: unknown): Promise<Answer> {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body === undefined ? undefined : post);
  const answer = await response.json().catch(() => undefined);
  if (!response.ok) throw new Error(answer?.error?.message ?? `The server answered ${response.status}.`);
  return answer;
}

/** Loads `path` now and every second, until `use` returns false or the returned function is called. */
export function poll<Answer>(path: string, use: (answer: Answer) => boolean): () => void {
  let isStopped = false;
  async function load() {
    // The server may be restarting. The next try will tell.
    const answer = await api<Answer>(path).catch(() => undefined);
    if (isStopped || (answer && !use(answer))) return;
    setTimeout(load, 1000);
  }
  void load();
  return () => {
    isStopped = true;
  };
}
