// An OpenClaw transcript is a tree of records. Its conversation is the path from the root to the current leaf.
import { isObject, type JsonObject, nestsDeeperThan, parseJson } from "../../core/json.ts";
import { wordAt } from "../fields.ts";

export interface Transcript {
  header: JsonObject;
  path: JsonObject[];
  /** The messages on other branches. */
  abandoned: number;
  /** Their numbers, from 1. */
  damagedLines: number[];
}

interface TreeNode {
  record: JsonObject;
  parent: TreeNode | undefined;
}

/** Records of other types are kept by plugins, and do not move the leaf. */
const CONVERSATION_TYPES =
  "message compaction branch_summary custom custom_message model_change thinking_level_change label session_info";
const DEEPEST_RECORD = 200;

export function parseTranscript(text: string): Transcript {
  const records: JsonObject[] = [];
  const damagedLines: number[] = [];
  for (const [index, line] of text.split(/\r*\n|\r/).entries()) {
    // A crash may leave zeros, and an editor an end-of-file mark.
    const clean = line.replaceAll("\0", "").replaceAll("\x1a", "").trim();
    const record = parseJson(clean);
    if (isObject(record) && !nestsDeeperThan(record, DEEPEST_RECORD)) records.push(record);
    else if (clean) damagedLines.push(index + 1);
  }
  // The first version had no ids, and counted records instead.
  for (const [index, record] of records.entries()) {
    if (record.type !== "session") record.id ??= `#${index}`;
    if (record.type === "compaction") record.firstKeptEntryId ??= `#${record.firstKeptEntryIndex}`;
  }
  const path = currentPath(records.filter(({ type }) => type !== "session"));
  const messagesIn = (some: JsonObject[]): number => some.filter(({ type }) => type === "message").length;
  const header = records.find(({ type }) => type === "session") ?? {};
  return { header, path, abandoned: messagesIn(records) - messagesIn(path), damagedLines };
}

function currentPath(records: JsonObject[]): JsonObject[] {
  const byId = new Map<unknown, TreeNode | undefined>([[null, undefined]]);
  const types = new Set(CONVERSATION_TYPES.split(" "));
  let leaf: TreeNode | undefined;
  /** The record that the writer appends to. After one that was set aside, it is not the leaf. */
  let cursor: unknown;

  for (const record of records) {
    if (record.type === "leaf") {
      if (byId.has(record.targetId)) {
        leaf = byId.get(record.targetId);
        cursor = record.appendParentId === undefined ? record.targetId : record.appendParentId;
      }
      byId.set(record.id, leaf);
      continue;
    }
    const isAside = record.appendMode === "side" || !types.has(wordAt(record, "type") ?? "");
    // A parent that is missing was on a damaged line. Going on from the leaf keeps what came before it.
    const followsLeaf = !byId.has(record.parentId) || (record.parentId === cursor && !isAside);
    const node = { record, parent: followsLeaf ? leaf : byId.get(record.parentId) };
    byId.set(record.id, node);
    cursor = record.id;
    if (!isAside) leaf = node;
  }

  const path: JsonObject[] = [];
  for (let node = leaf; node; node = node.parent) path.push(node.record);
  return path.reverse();
}
