import { createInterface } from "node:readline";
import { text as textOf } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { Setup } from "../../config/setup.js";
import { type Env, expandPath, findProgram } from "../../disk/paths.js";
import { clip } from "../../text/clip.js";
import { parseJson } from "../../text/json.js";
import { ProemError } from "../../text/notice.js";
import { oneLine } from "../../text/quote.js";
import { isRecord } from "../../text/values.js";
import { ProcessGroup } from "../../tools/shell/group.js";
import type { Harness } from "./harness.js";

const GRACE_MS = 2000;
const QUERY_TIMEOUT_MS = 60_000;
const KEPT_ERROR_CHARS = 4000;

interface StartOptions {
  cwd?: string;
  env?: Env;
  signal?: AbortSignal;
}

/** A run of a harness. Nothing that it started outlives it. */
export class HarnessProcess extends ProcessGroup {
  /** The end of its standard error. */
  errors = "";
  readonly #title: string;

  constructor(title: string, path: string, args: string[], { cwd, env, signal }: StartOptions) {
    signal?.throwIfAborted();
    super(path, args, { cwd, env, takesInput: true });
    this.#title = title;
    this.leader.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.errors = (this.errors + text).slice(-KEPT_ERROR_CHARS);
    });
    this.leader.once("exit", () => {
      this.signal("SIGKILL");
      setTimeout(() => this.dropOutput(), GRACE_MS).unref();
    });
    const abort = (): void => void this.stop(0);
    signal?.addEventListener("abort", abort);
    void this.closed.then(() => signal?.removeEventListener("abort", abort));
  }

  /** The JSON objects that it prints, one to a line. A wrapper script may print other lines. */
  async *messages<Message>(): AsyncGenerator<Message> {
    const lines = createInterface({ input: this.leader.stdout });
    void this.closed.then(() => lines.close());
    for await (const line of lines) {
      const message = parseJson(line);
      if (isRecord(message)) yield message as Message;
    }
  }

  /** Gives it time to save its thread and leave, and then ends it. */
  async stop(patienceMs = GRACE_MS): Promise<void> {
    this.leader.stdin?.end();
    for (const [ms, signal] of [
      [patienceMs, "SIGTERM"],
      [GRACE_MS, "SIGKILL"],
    ] as const) {
      if (await Promise.race([this.closed, sleep(ms, "", { ref: false })])) return;
      this.signal(signal);
    }
    await this.closed;
  }

  /** The error for a run that ended before its work was done. */
  async crash(): Promise<ProemError> {
    const how = await this.closed;
    const last = this.errors.split("\n").filter((line) => line.trim() && !/^\s+at /.test(line));
    const said = last.length ? `: ${clip(oneLine(last.slice(-2).join(" ")), 400)}` : ".";
    return new ProemError(
      "harness-failed",
      `${this.#title} ${how} before it had finished${said}\nThe session is intact. Check that ${this.#title} runs by itself, and try again.`,
    );
  }
}

/** The user's installed copy of a harness. */
export class Program {
  readonly #harness: Harness;
  readonly #setup: Setup;
  readonly #path: string;

  constructor(harness: Harness, setup: Setup) {
    const { name, title, npmPackage } = harness;
    const { command = name } = setup.config.harnesses?.[name] ?? {};
    const isPath = /[\\/]/.test(command);
    const path = findProgram(isPath ? expandPath(command, setup.home, setup.configDir) : command, setup.env);
    if (!path) {
      throw new ProemError(
        "harness-missing",
        `${title} was not found: there is no program "${command}"${isPath ? "" : " on PATH"}. Install it with "npm install -g ${npmPackage}", or set harnesses.${name}.command.`,
      );
    }
    this.#harness = harness;
    this.#setup = setup;
    this.#path = expandPath(path, setup.home);
  }

  start(args: string[], { cwd = this.#setup.workspace, env, signal }: StartOptions): HarnessProcess {
    const own = this.#setup.config.harnesses?.[this.#harness.name]?.args ?? [];
    const { PROEM_TOKEN: _, PROEM_POSTGRES_URL: __, ...inherited } = this.#setup.env;
    // Each harness tells the model a date of its own, which must not contradict the user's.
    const TZ = this.#setup.settings.userTimezone ?? inherited.TZ;
    return new HarnessProcess(this.#harness.title, this.#path, [...own, ...args], {
      cwd,
      env: { ...inherited, TZ, ...env },
      signal,
    });
  }

  /** What a short command prints. */
  async query(args: string[], signal?: AbortSignal): Promise<string> {
    const limit = AbortSignal.timeout(QUERY_TIMEOUT_MS);
    const child = this.start(args, { signal: signal ? AbortSignal.any([signal, limit]) : limit });
    child.leader.stdin?.end();
    const [output] = await Promise.all([textOf(child.leader.stdout).catch(() => ""), child.closed]);
    signal?.throwIfAborted();
    if (child.leader.exitCode !== 0) throw await child.crash();
    return output;
  }

  async checkVersion(signal?: AbortSignal): Promise<void> {
    const { title, oldest, npmPackage } = this.#harness;
    const [version] = /\d+\.\d+\.\d+/.exec(await this.query(["--version"], signal)) ?? [];
    if (version && version.localeCompare(oldest, "en", { numeric: true }) >= 0) return;
    throw new ProemError(
      "harness-too-old",
      `${this.#path} ${version ? `is version ${version}` : "reports no version"}, and Proem needs ${title} ${oldest} or later. Update it with "npm install -g ${npmPackage}@latest".`,
    );
  }
}
