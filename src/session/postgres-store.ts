import { ProemError } from "../text/notice.js";
import type { Store } from "./store.js";

export function postgresStore(_url: string): Store {
  throw new ProemError("store-unavailable", "This build has no PostgreSQL store. Remove storage.postgresUrl.");
}
