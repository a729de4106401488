export const EXIT = { completed: 0, blocked: 1, usage: 2, paused: 3, aborted: 130 } as const;
