import * as z from "zod/mini";
import { anything, count, flag, key, names, positive, secret, strings, text } from "./keys.js";

export const skills = z.object({
  allowBundled: key(names, "The only bundled skills to use. Default: all."),
  load: key(
    z.object({
      extraDirs: key(names, "Further folders of skills, with the lowest precedence."),
      bundledDir: key(
        text,
        "The host's bundled skills. Default: `OPENCLAW_BUNDLED_SKILLS_DIR`, else those of the installed OpenClaw.",
      ),
    }),
    "Where skills come from.",
  ),
  limits: key(
    z.object({
      maxSkillsInPrompt: key(count, "Skills in the list. Default: 150."),
      maxSkillsPromptChars: key(count, "Characters in the list. Default: 18000."),
      maxSkillFileBytes: key(positive, "Bytes in one SKILL.md. Default: 256000."),
    }),
    "Budgets. Skills past the list's budget stay reachable through search.",
  ),
  entries: key(
    z.record(
      text,
      z.object({
        enabled: key(flag, "False switches the skill off."),
        apiKey: key(secret, "The value of the skill's `primaryEnv` variable."),
        env: key(strings, "Variables for the skill's commands."),
      }),
    ),
    "Settings by skill name or `skillKey`.",
  ),
});

export const plugins = z.object({
  enabled: key(flag, "False switches all plugins off."),
  allow: key(names, "The only plugins that may run. Listing one enables it."),
  deny: key(names, "Plugins that never run."),
  load: key(z.object({ paths: key(names, "Plugin folders. Listing one enables it.") }), "Where plugins come from."),
  entries: key(
    z.record(
      text,
      z.object({
        enabled: key(flag, "Switches the plugin on or off."),
        config: key(anything, "The plugin's own settings."),
        hooks: key(
          z.object({
            allowPromptInjection: key(flag, "False skips its `before_prompt_build` hooks."),
            allowConversationAccess: key(flag, "False hides the conversation from its hooks."),
          }),
          "What its hooks may do.",
        ),
      }),
    ),
    "Settings by plugin id.",
  ),
});

export const hooks = z.object({
  timeoutMs: key(positive, "Milliseconds that a hook or plugin may take. Default: 2000."),
  internal: key(
    z.object({
      enabled: key(flag, "True runs the hooks in the state and extra folders; false runs none."),
      load: key(z.object({ extraDirs: key(names, "Further folders of hooks.") }), "Where hooks come from."),
      entries: key(
        z.record(
          text,
          z.object({
            enabled: key(flag, "Switches the hook on or off. A workspace's hook needs true."),
            env: key(strings, "Variables that count towards the hook's requirements."),
            paths: key(names, "For `bootstrap-extra-files`: patterns of further files with standard names."),
            patterns: key(names, "The same as `paths`."),
            files: key(names, "The same as `paths`."),
          }),
        ),
        "Settings by hook name.",
      ),
    }),
    "`agent:bootstrap` hooks.",
  ),
});
