export interface ToolLoopState<Message = unknown> {
  round: number;
  /** Recorded for the caller, who enforces it. */
  maxRounds: number;
  pendingToolCallIds: string[];
  completedToolCallIds: string[];
  lastStopReason?: string;
  replayMessages: Message[];
}

/** Each field that is given replaces the state's. */
export interface ToolLoopPatch<Message = unknown> {
  pendingToolCallIds?: readonly string[];
  completedToolCallIds?: readonly string[];
  lastStopReason?: string;
  replayMessages?: readonly Message[];
}

export function createToolLoopState<Message = unknown>(
  input: ToolLoopPatch<Message> & { maxRounds: number; round?: number },
): ToolLoopState<Message> {
  const { round = 0, maxRounds } = input;
  return patched({ round, maxRounds, pendingToolCallIds: [], completedToolCallIds: [], replayMessages: [] }, input);
}

/** Starts the next round. */
export function advanceToolLoopState<Message>(
  state: ToolLoopState<Message>,
  patch: ToolLoopPatch<Message> = {},
): ToolLoopState<Message> {
  return { ...patched(state, patch), round: state.round + 1 };
}

/** Ends the current round, leaving no call pending. */
export function settleToolLoopState<Message>(
  state: ToolLoopState<Message>,
  patch: ToolLoopPatch<Message> = {},
): ToolLoopState<Message> {
  return { ...patched(state, patch), pendingToolCallIds: [] };
}

function patched<Message>(state: ToolLoopState<Message>, patch: ToolLoopPatch<Message>): ToolLoopState<Message> {
  return {
    ...state,
    pendingToolCallIds: [...(patch.pendingToolCallIds ?? state.pendingToolCallIds)],
    completedToolCallIds: [...(patch.completedToolCallIds ?? state.completedToolCallIds)],
    ...(patch.lastStopReason !== undefined && { lastStopReason: patch.lastStopReason }),
    replayMessages: [...(patch.replayMessages ?? state.replayMessages)],
  };
}
