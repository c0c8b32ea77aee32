import { lstatSync } from "node:fs";
import { isInside } from "../../disk/paths.js";
import { pathsIn } from "../../disk/read.js";
import { statOf } from "../../disk/stamps.js";
import type { SandboxFacts } from "../../prompt/facts.js";
import { realTarget, trace } from "../files/links.js";
import { codePaths, secretFiles, stateFolders } from "../files/protected.js";
import { refusalOf } from "../files/rules.js";
import { eligibleSkillPaths, Target } from "../files/target.js";
import type { FileAccess } from "../tool.js";

type Access = SandboxFacts["workspaceAccess"];

const SYSTEM = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store", process.execPath],
  ...[
    "alternatives",
    "ssl/certs",
    "pki",
    "ld.so.cache",
    "passwd",
    "group",
    "hosts",
    "resolv.conf",
    "nsswitch.conf",
    "localtime",
  ].map((name) => `/etc/${name}`),
];

interface MountLayer {
  paths: string[];
  /** What these paths get, given what the folder around them has. */
  access(around: Access): Access;
}

const hide = (paths: string[]): MountLayer => ({ paths, access: () => "none" });
const show = (paths: string[]): MountLayer => ({ paths, access: (around) => (around === "none" ? "ro" : around) });
const freeze = (paths: string[]): MountLayer => ({ paths, access: (around) => (around === "rw" ? "ro" : around) });

/** Whole roots keep the mounts few, but not one that a command could have linked to a place of its choice. */
function skillPaths(context: FileAccess, access: Access): string[] {
  const roots = context.skillRoots.filter((root) => access !== "rw" || !isInside(root, context.setup.workspace));
  return [...roots, ...eligibleSkillPaths(context)];
}

/** The entries of a folder that file tools would not open either. A folder may be shared with a guest only in part. */
function closedEntries(context: FileAccess, folder = context.setup.workspace): string[] {
  return pathsIn(folder).flatMap((path) => {
    const target = new Target(path, context);
    if (target.inWorkspace && refusalOf(target, "read")) return target.real;
    return context.reader !== "owner" && lstatSync(path).isDirectory() ? closedEntries(context, path) : [];
  });
}

/** Bubblewrap's arguments for all that a command sees of this machine's files, each at the path that it has here. */
export function mountsFor(context: FileAccess, access: Access): string[] {
  const { setup } = context;
  const skills = skillPaths(context, access);
  // Of two layers with one path, the later wins.
  const layers: MountLayer[] = [
    show(SYSTEM),
    hide(stateFolders(setup)),
    { paths: [setup.workspace], access: () => access },
    hide(access === "none" ? [] : closedEntries(context)),
    show(skills),
    freeze(codePaths(setup)),
    hide(secretFiles(setup)),
  ];
  const wanted = layers
    .flatMap((layer) => layer.paths.filter(statOf).map((path) => ({ real: realTarget(path), layer })))
    .sort((a, b) => a.real.length - b.real.length);

  const mounts: { real: string; access: Access }[] = [];
  const accessAt = (path: string): Access => mounts.findLast(({ real }) => isInside(path, real))?.access ?? "none";
  for (const { real, layer } of wanted) {
    const around = accessAt(real);
    if (layer.access(around) !== around) mounts.push({ real, access: layer.access(around) });
  }
  // The prompt gives paths as they are written, so the links on the way to them must be there too.
  const links = [...SYSTEM, ...(access === "none" ? [] : [setup.workspace]), ...skills]
    .flatMap((path) => trace(path).links)
    .filter(({ path }) => accessAt(path) === "none");

  const isFolder = (path: string): boolean => Boolean(statOf(path)?.isDirectory());
  return [
    ...mounts.flatMap(({ real, access }) => {
      if (access !== "none") return [access === "rw" ? "--bind" : "--ro-bind", real, real];
      return isFolder(real) ? ["--tmpfs", real] : ["--ro-bind", "/dev/null", real];
    }),
    ...[...new Map(links.map(({ path, target }) => [path, target]))].flatMap(([path, target]) => [
      "--symlink",
      target,
      path,
    ]),
    // A write to a hidden folder must fail, not vanish.
    ...mounts.flatMap(({ real }) => (accessAt(real) === "none" && isFolder(real) ? ["--remount-ro", real] : [])),
  ];
}
