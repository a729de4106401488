import type { KeyReport } from "../../../src/runner/types.ts";
import { useApi } from "./api.ts";
import { useCaller } from "./caller.ts";
import { useResource } from "./resource.ts";

const POLL_MS = 60_000;

/** A key as its owner knows it: by its place in the config, and by its end. */
export function keyName({ position, endsWith }: KeyReport["keys"][number]): string {
  return `key ${position}${endsWith ? ` …${endsWith}` : ""}`;
}

/** Names a key by its fingerprint. Only an admin is told more than that. */
export function useKeyNames(): (fingerprint: string) => string {
  const api = useApi();
  const isAdmin = useCaller().may("admin");
  const { data } = useResource(async () => (isAdmin ? (await api.health()).keys : []), [], POLL_MS);
  return (fingerprint) => {
    const known = data?.find(({ key }) => key === fingerprint);
    return known ? keyName(known) : `key ${fingerprint}`;
  };
}
