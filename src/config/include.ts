import { dirname } from "node:path";
import JSON5 from "json5";
import { errorNotice } from "../disk/errors.js";
import { expandPath, isInside } from "../disk/paths.js";
import { readText, realPathOf } from "../disk/read.js";
import { messageOf, type Notice, ProemError } from "../text/notice.js";
import { isRecord, merge } from "../text/values.js";
import { anchorPaths } from "./anchor.js";
import { repeatedKeyNotices } from "./repeated-keys.js";

const MAX_BYTES = 2 * 1024 * 1024;
const MAX_DEPTH = 10;
const MAX_FILES = 1000;
const MAX_NESTING = 100;

/** One parsed file and the place in the config where it was put. */
export interface ParsedFile {
  file: string;
  at: PropertyKey[];
  value: unknown;
}

export interface IncludeOptions {
  home: string;
  /** Folders besides the config's own that an include may reach. */
  roots: string[];
  /** Filled with each file that is parsed. */
  parsed: ParsedFile[];
  notices: Notice[];
  /** Called before a file is opened. It may return text to stand in for the file's. */
  visit(file: string): string | undefined;
}

const fail = (message: string): ProemError => new ProemError("bad-config", message);

function read(file: string, includedBy?: string): string {
  try {
    return readText(file, MAX_BYTES).text;
  } catch (error) {
    throw fail(
      `${messageOf(error)} ${includedBy ? `Check the $include in ${includedBy}.` : errorNotice(file, error).fix}`,
    );
  }
}

/** Whether a file is empty or all comments. JSON5 rejects those, but people do save them. */
export const isBlank = (text: string): boolean =>
  /^(?:\s|\/\/.*$|\/\*[^*]*\*+(?:[^/*][^*]*\*+)*\/)*(?![\s\S])/my.test(text);

function parse(file: string, text: string): unknown {
  try {
    return isBlank(text) ? {} : JSON5.parse(text);
  } catch (error) {
    const { lineNumber, columnNumber } = error as { lineNumber?: number; columnNumber?: number };
    const cause = messageOf(error).replace(/^JSON5: | at \d+:\d+$/g, "");
    throw fail(`${file}:${lineNumber}:${columnNumber}: ${cause}. Check the commas, quotes and brackets there.`);
  }
}

/** Parses a JSON5 config with its `$include`s. */
export function readConfigFile(root: string, options: IncludeOptions): unknown {
  const folders = [dirname(root), dirname(realPathOf(root)), ...options.roots];

  function load(file: string, at: PropertyKey[], chain: string[]): unknown {
    const text = options.visit(file) ?? read(file, chain.at(-1));
    const value = parse(file, text);
    options.notices.push(...repeatedKeyNotices(file, text));
    if (options.parsed.push({ file, at, value }) > MAX_FILES) {
      throw fail(`${root} includes more than the limit of ${MAX_FILES} files. Include each file once.`);
    }
    return expand(value, at, [...chain, file]);
  }

  function include(target: unknown, at: PropertyKey[], chain: string[]): unknown {
    const from = chain.at(-1) ?? root;
    if (typeof target !== "string") throw fail(`${from}: $include takes a path or a list of paths.`);
    const file = expandPath(target, options.home, dirname(from));
    if (chain.includes(file)) throw fail(`${from}: $include of ${target} is a cycle. Remove it.`);
    if (chain.length > MAX_DEPTH)
      throw fail(`${from}: includes nest deeper than the limit of ${MAX_DEPTH}. Flatten them.`);
    if (!folders.some((folder) => isInside(file, folder))) {
      throw fail(
        `${from}: $include of ${target} leaves the config's folder. Add its folder to OPENCLAW_INCLUDE_ROOTS.`,
      );
    }
    return load(file, at, chain);
  }

  function expand(value: unknown, at: PropertyKey[], chain: string[]): unknown {
    if (at.length > MAX_NESTING) throw fail(`${chain.at(-1)}: values nest deeper than the limit of ${MAX_NESTING}.`);
    if (Array.isArray(value)) return value.map((item, index) => expand(item, [...at, index], chain));
    if (!isRecord(value)) return value;
    const { $include, ...rest } = value;
    const own = Object.fromEntries(Object.entries(rest).map(([key, item]) => [key, expand(item, [...at, key], chain)]));
    if ($include === undefined) return own;
    const parts = [$include].flat().map((target) => include(target, at, chain));
    return [...parts, ...(Object.keys(own).length ? [own] : [])].reduce((all, part) => merge(all, part, "join"), {});
  }

  const config = load(root, [], []);
  anchorPaths(config, dirname(root));
  return config;
}
