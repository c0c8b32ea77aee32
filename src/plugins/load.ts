import type { Setup } from "../config/setup.js";
import { type Extensions, noExtensions } from "./extensions.js";
import { loadHookFolders } from "./hook-folders.js";
import { loadPluginFolders } from "./plugin-folders.js";

export async function loadExtensions(setup: Setup): Promise<Extensions> {
  const extensions = noExtensions();
  if (setup.config.plugins) await loadPluginFolders(setup, extensions);
  if (setup.config.hooks?.internal) await loadHookFolders(setup, extensions);
  extensions.beforePromptBuild.sort((a, b) => b.priority - a.priority);
  return extensions;
}
