/**
 * Shares one piece of work, such as a flush, among its callers. Each gets a run that starts after its call: those of
 * one tick share a run, and so do all who call while another is under way.
 */
export function shared(work: () => Promise<void>): () => Promise<void> {
  let last: Promise<void> = Promise.resolve();
  let waiting = false;
  const start = (): Promise<void> => {
    waiting = false;
    return work();
  };
  return () => {
    if (!waiting) last = last.then(start, start);
    waiting = true;
    return last;
  };
}
