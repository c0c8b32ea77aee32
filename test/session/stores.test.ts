import { describe } from "vitest";
import { fileStore, memoryStore } from "../../src/index.js";
import { folder } from "../support/files.js";
import { storeContract } from "../support/store-contract.js";

describe("the file store", () =>
  storeContract(() => {
    const path = folder();
    return [fileStore(path), fileStore(path)];
  }));

describe("the memory store", () =>
  storeContract(() => {
    const store = memoryStore();
    return [store, store];
  }));
