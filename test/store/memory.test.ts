import { memoryStore } from "../../src/store/memory.ts";
import { storeContract } from "./store-contract.ts";

storeContract(async () => {
  const store = memoryStore();
  return [store, store];
});
