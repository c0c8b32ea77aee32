import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { wireBlocks } from "../support/wire.js";

export const ANN = { id: "ann", timezone: "Asia/Tokyo", files: { "USER.md": "Ann lives in Porto." } };

export const call = (name, input = {}) => ({ call: { name, input } });

/** The names and the contents of all that is in a folder. */
export const allIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .map((entry) => entry.name + (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name), "utf8") : ""))
    .join("\n");

export const partOf = (request, wanted) =>
  wireBlocks(request.body)
    .flatMap(({ role, text }) => (role === wanted ? text : []))
    .join("\n");

export const toolNames = ({ body }) => body.tools.flatMap(({ name, defer_loading }) => (defer_loading ? [] : name));
