import { sha256 } from "../disk/hash.js";
import { parseRecord } from "../disk/record.js";
import { workspaceSuffix } from "../disk/scope.js";
import { deleteHeld, type Store } from "../store/store.js";
import { presentIn, type Texts } from "./checks.js";
import { FORMAT } from "./format.js";
import { checkUserFiles, checkUserId } from "./user.js";

/** Where users' files are kept. An id is data: never use it as a path, or join it into a query. */
export interface UserFiles {
  /** All of a user's files, by name. It gives none for a new user, and throws where it cannot tell. */
  read(id: string): Promise<Texts | undefined>;
  write(id: string, name: string, text: string): Promise<void>;
  delete(id: string): Promise<void>;
}

/** One agent's users. Each has one key in the store, whose log names their sessions and whose document has their files. */
export class Users {
  /** Ends the default key of a user's session. It tells workspaces apart in a store that they share. */
  readonly suffix: string;
  readonly #store: Store;
  readonly #agentId: string;
  readonly #files: UserFiles;

  constructor(store: Store, agentId: string, workspace: string, files?: UserFiles) {
    this.suffix = workspaceSuffix(store, workspace);
    this.#store = store;
    this.#agentId = agentId;
    this.#files = files ?? this.#inStore();
  }

  /** Stands for a user in the store's keys. */
  hashOf(id: string | number): string {
    checkUserId(id, "The user's id");
    return sha256(JSON.stringify([this.#agentId, this.suffix, String(id)])).slice(0, 32);
  }

  #keyOf(id: string): string {
    return `user:${this.hashOf(id)}`;
  }

  #inStore(): UserFiles {
    const read = async (id: string): Promise<Texts> => {
      const key = this.#keyOf(id);
      const text = await this.#store.get(key);
      return text
        ? parseRecord<{ files: Texts }>(text, `A user's files in ${this.#store.describe(key)}`, FORMAT).files
        : {};
    };
    return {
      read,
      write: (id, name, text) =>
        this.#store.lock(this.#keyOf(id), async (lease) =>
          lease.put(JSON.stringify({ v: FORMAT, files: presentIn({ ...(await read(id)), [name]: text }) })),
        ),
      // They go with the user's key.
      delete: async () => undefined,
    };
  }

  async read(id: string): Promise<Record<string, string>> {
    checkUserId(id, "The user's id");
    const files = (await this.#files.read(String(id))) ?? {};
    checkUserFiles(files, "The user's store of files");
    return presentIn(files);
  }

  /** Replaces a file with what `change` makes of it. Changes take turns, so that none undoes another. */
  change(id: string, name: string, change: (text: string) => string): Promise<void> {
    return this.#store.lock(`${this.#keyOf(id)}:change`, async () => {
      const files = await this.read(id);
      const text = change(files[name] ?? "");
      checkUserFiles({ ...files, [name]: text }, "The user's store of files");
      await this.#files.write(String(id), name, text);
    });
  }

  async write(id: string, name: string, text: string): Promise<void> {
    await this.change(id, name, () => text);
  }

  /** Notes that a session is a user's. This comes before its first record, so that none can be missed by `delete`. */
  claim(id: string, session: string): Promise<void> {
    return this.#store.lock(this.#keyOf(id), (lease) => lease.append(JSON.stringify({ v: FORMAT, session })));
  }

  /** Every key that was claimed for a user. Its session may since have been deleted, or become someone else's. */
  async claimed(id: string): Promise<string[]> {
    const key = this.#keyOf(id);
    const where = `The list of a user's sessions in ${this.#store.describe(key)}`;
    const { records } = await this.#store.read(key, 0);
    return records.map((record) => parseRecord<{ session: string }>(record, where, FORMAT).session);
  }

  /** Deletes a user's files and claims. It gives false, and keeps the claims, if there are more than `claims` by now. */
  async delete(id: string, claims = 0): Promise<boolean> {
    await this.#files.delete(id);
    return this.#store.lock(this.#keyOf(id), async (lease) => {
      if ((await this.claimed(id)).length > claims) return false;
      await deleteHeld(lease);
      return true;
    });
  }
}
