import type { Assembly } from "../assemble/assemble.js";
import type { Setup } from "../config/setup.js";
import type { TurnFacts } from "../session/facts.js";
import { checkFacts } from "../session/facts.js";
import { NO_SCHEDULER, readAgenda, schedulerIsRunning } from "../session/jobs.js";
import { figure } from "../text/figures.js";
import { type Notice, ProemError, plural } from "../text/notice.js";
import { sandboxFault } from "../tools/shell/bubblewrap.js";
import { driverName } from "../turn/resolve.js";
import type { Runtime } from "../turn/turn.js";
import { type HeartbeatCost, heartbeatCost } from "./heartbeat-cost.js";
import type { LiveCheck } from "./live-check.js";
import { misplacedFiles } from "./misplaced.js";
import { nextTurn } from "./next-turn.js";
import { pendingJobs } from "./status.js";
import { storedSession } from "./stored-session.js";

export interface DoctorReport {
  /** True when no finding is a warning or an error. */
  ok: boolean;
  /** Errors first, then warnings, then what is by design. */
  findings: Notice[];
  /** Absent where heartbeats call no model. */
  heartbeat?: HeartbeatCost;
  live?: LiveCheck;
}

export interface DoctorFacts extends TurnFacts {
  /** Also sends three small requests to the model, which cost money. */
  live?: boolean;
}

const LEVELS = ["error", "warning", "info"];

async function sandboxFindings({ settings, env }: Setup): Promise<Notice[]> {
  const fault = (settings.sandbox?.mode ?? "off") !== "off" && (await sandboxFault(env));
  if (!fault) return [];
  const message = `The sandbox is on, but cannot start, so no sandboxed command will run: ${fault}.`;
  const fix = 'Install bubblewrap and allow user namespaces, or set agents.defaults.sandbox.mode to "off".';
  return [{ level: "error", code: "no-sandbox", message, fix }];
}

function missingFiles({ report: { files }, access: { setup } }: Assembly): Notice[] {
  const names = files.filter(({ state }) => state === "missing").map(({ name }) => name);
  if (!names.length) return [];
  const message = `${setup.workspace} has no ${names.join(", ")}.`;
  return [
    {
      level: "info",
      code: "files-missing",
      message,
      names,
      fix: '"proem init" creates the ones that it lacks.',
    },
  ];
}

async function jobFindings(runtime: Runtime, { agentId }: Setup): Promise<Notice[]> {
  const agenda = await readAgenda((await runtime.sessions()).store, agentId);
  const waiting = pendingJobs(agenda).length;
  if (!waiting || schedulerIsRunning(agenda)) return [];
  const message = `${plural(waiting, "job")} will not fire. ${NO_SCHEDULER}`;
  return [{ level: "warning", code: "no-scheduler", message, fix: "Start one of them." }];
}

function heartbeatNotice({ perDay, tokensEach, tokensPerDay, uncached }: HeartbeatCost): Notice {
  const cache = uncached ? " The cache expires between them, so each is paid in full." : "";
  return {
    level: "info",
    code: "heartbeat-cost",
    message: `While a scheduler runs, heartbeats send about ${figure(tokensPerDay)} tokens a day: ${perDay} of ${figure(tokensEach)} each.${cache}`,
    fix: "To spend less, raise heartbeat.every, set heartbeat.activeHours, or turn on heartbeat.isolatedSession and lightContext.",
  };
}

/** Everything that is meant for the model and does not reach it. It writes nothing. */
export async function doctorReport(runtime: Runtime, { live: asked, ...facts }: DoctorFacts): Promise<DoctorReport> {
  checkFacts(facts);
  const found: Notice[] = [];
  let heartbeat: HeartbeatCost | undefined;
  /** An error that would stop a turn is a finding, and the other checks still run. */
  async function check(find: (setup: Setup) => Notice[] | Promise<Notice[]>): Promise<void> {
    try {
      found.push(...(await find((await runtime.sources.current()).setup)));
    } catch (error) {
      if (!(error instanceof ProemError)) throw error;
      found.push({ level: "error", code: error.code, message: error.message });
    }
  }

  let owner = false;
  await check(async () => {
    const { scan } = await runtime.sources.current();
    if (facts.session) await storedSession(runtime, facts.session, facts);
    const { assembly } = await nextTurn(runtime, facts, { offline: true });
    owner = assembly.access.reader === "owner";
    return [...assembly.report.notices, ...missingFiles(assembly), ...misplacedFiles(assembly, scan().files)];
  });
  await check(sandboxFindings);
  await check(async (setup) => {
    (await runtime.driver(driverName(facts, setup))).check?.(setup);
    return [];
  });
  // Jobs and heartbeats are the owner's, and a heartbeat's notices can quote the headings of private files.
  if (owner) {
    await check((setup) => jobFindings(runtime, setup));
    await check(async () => {
      const beat = await heartbeatCost(runtime, facts);
      heartbeat = beat?.cost;
      return beat ? [...beat.notices.filter(({ level }) => level !== "info"), heartbeatNotice(beat.cost)] : [];
    });
  }
  let live: LiveCheck | undefined;
  if (asked) {
    await check(async () => {
      const result = await (await import("./live-check.js")).liveCheck(runtime, facts);
      live = result.check;
      return result.findings;
    });
  }
  const findings = [...new Map(found.map((notice) => [notice.message, notice])).values()];
  findings.sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
  return { ok: findings.every(({ level }) => level === "info"), findings, heartbeat, live };
}
