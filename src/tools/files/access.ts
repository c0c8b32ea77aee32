import { join, relative } from "node:path";
import { expandPath, isInside } from "../../disk/paths.js";
import { statOf } from "../../disk/stamps.js";
import { SCRATCH } from "../sandbox-facts.js";
import type { FileAccess } from "../tool.js";
import { realTarget } from "./links.js";
import { type FileUse, refusalOf } from "./rules.js";
import { Target } from "./target.js";

/** A path as the model means it. Where the sandbox hides the workspace, a relative one starts where commands do. */
export const absolutePath = (given: string, { setup, sandbox }: FileAccess): string =>
  expandPath(given, setup.home, sandbox?.workspaceAccess === "none" ? SCRATCH : setup.workspace);

function isScratch(path: string, { setup, sandbox }: FileAccess): boolean {
  if (!sandbox || !isInside(path, SCRATCH)) return false;
  // A workspace that itself lies at or under that path covers the scratch folder.
  return sandbox.workspaceAccess === "none" || !isInside(path, setup.workspace);
}

/** The real path that a file tool may use for `given`. It throws where the rules forbid that use. */
export function permittedPath(given: string, use: FileUse, context: FileAccess): string {
  const path = absolutePath(given, context);
  if (context.sandbox && isScratch(path, context)) {
    const scratch = realTarget(context.sandbox.scratch);
    const real = realTarget(join(scratch, relative(SCRATCH, path)));
    if (isInside(real, scratch)) return real;
    throw new Error(`${given} leads out of the sandbox.`);
  }
  const target = new Target(path, context);
  const refusal = refusalOf(target, use);
  if (refusal) throw new Error(`${given} ${refusal}.`);
  context.worksOn?.(target.real);
  return target.real;
}

/** Whether a folder's listing may name an entry. The name of a private file can be private too. */
export const isListed = (path: string, context: FileAccess): boolean =>
  context.reader === "owner" || isScratch(path, context) || !refusalOf(new Target(path, context), "read");

/** A host fetches what is attached, so an address must not point it at its own machine or network. */
function isPublicUrl(reference: string): boolean {
  const url = URL.parse(reference);
  const host = url?.hostname.replace(/\.$/, "") ?? "";
  return (
    url?.protocol === "https:" &&
    /\.[a-z][a-z0-9-]+$/.test(host) &&
    !/\.(localhost|local|internal|lan|home\.arpa)$/.test(host)
  );
}

/** An attachment leaves the machine, so a local one must be a file that the model could have opened. */
export function permittedMedia(reference: string, context: FileAccess): string {
  if (isPublicUrl(reference)) return reference;
  if (/^[a-z][a-z0-9+.-]+:/i.test(reference)) throw new Error(`${reference} is neither a path nor a public https URL.`);
  const real = permittedPath(reference, "read", context);
  if (!statOf(real)?.isFile()) throw new Error(`${reference} is not a file.`);
  return real;
}
