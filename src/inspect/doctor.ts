import { providersWithProfiles } from "../config/openclaw.js";
import type { Setup } from "../config/setup.js";
import { apiOf } from "../models/apis.js";
import { connectionFor } from "../models/connection.js";
import { modelRefs, resolveModel } from "../models/resolve.js";
import type { TurnFacts } from "../session/facts.js";
import { checkFacts } from "../session/facts.js";
import { NO_SCHEDULER, readAgenda, schedulerIsRunning } from "../session/jobs.js";
import { type Notice, ProemError, plural } from "../text/notice.js";
import { sandboxError } from "../tools/shell/bubblewrap.js";
import { driverName } from "../turn/resolve.js";
import type { Runtime } from "../turn/turn.js";
import { type Guidance, guidanceFor } from "./advice/guidance.js";
import { type HeartbeatCost, heartbeatNotice } from "./heartbeat-cost.js";
import type { LiveCheck } from "./live-check.js";
import { measure, missingFiles } from "./measure.js";
import { misplacedFiles } from "./misplaced.js";
import { nextTurn } from "./next-turn.js";
import { leftInOpenClaw } from "./openclaw.js";
import { otherRules } from "./other-rules.js";
import { pendingJobs } from "./status.js";
import { storedSession } from "./stored-session.js";
import { unusedKeys } from "./unused-keys.js";

export interface DoctorReport extends Partial<Guidance> {
  /** Absent where the config cannot be loaded. */
  workspace?: string;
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
  const error = (settings.sandbox?.mode ?? "off") !== "off" && (await sandboxError(env));
  if (!error) return [];
  const message = `The sandbox is on, but cannot start, so no sandboxed command will run: ${error}.`;
  const fix = 'Install bubblewrap and allow user namespaces, or set agents.defaults.sandbox.mode to "off".';
  return [{ level: "error", code: "no-sandbox", message, fix }];
}

async function jobFindings(runtime: Runtime, { agentId }: Setup): Promise<Notice[]> {
  const agenda = await readAgenda((await runtime.sessions()).store, agentId);
  const waiting = pendingJobs(agenda).length;
  if (!waiting || (await schedulerIsRunning(await runtime.sessions(), agentId))) return [];
  const message = `${plural(waiting, "job")} will not fire. ${NO_SCHEDULER}`;
  return [{ level: "warning", code: "no-scheduler", message, fix: "Start one of them." }];
}

/** Whether the model and each fallback can be called. A key that is merely unset is no error, since CI has none. */
function modelFindings(setup: Setup, facts: TurnFacts): Notice[] {
  const [primary, ...fallbacks] = modelRefs(setup.settings.model);
  if (driverName(facts, setup) !== "embedded") return [];
  return [facts.model ?? primary ?? [], fallbacks].flat().flatMap((name): Notice[] => {
    try {
      const { settings } = resolveModel(setup, name);
      apiOf(settings);
      if (!settings.sdk) connectionFor(setup, settings);
      return [];
    } catch (error) {
      if (!(error instanceof ProemError)) throw error;
      const { code, message } = error;
      const isUnset = code === "no-key" || /needs the variable/.test(message);
      const isLeftBehind = providersWithProfiles(setup.config).includes(name.split("/")[0] ?? "");
      return [{ level: !isUnset ? "error" : isLeftBehind ? "warning" : "info", code, message }];
    }
  });
}

/** Everything that is meant for the model and does not reach it. It writes nothing. */
export async function doctorReport(runtime: Runtime, { live: asked, ...facts }: DoctorFacts): Promise<DoctorReport> {
  checkFacts(facts);
  const found: Notice[] = [];
  let workspace: string | undefined;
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
  let guidance: Partial<Guidance> = {};
  await check(async (setup) => {
    workspace = setup.workspace;
    const scan = (await runtime.sources.current()).scan();
    if (facts.session) await storedSession(runtime, facts.session, facts);
    const turn = await nextTurn(runtime, facts, { offline: true });
    const { assembly } = turn;
    const { heartbeat: beat, ...rest } = await guidanceFor(runtime, facts, turn, await measure(turn));
    [owner, guidance, heartbeat] = [assembly.access.reader === "owner", rest, beat?.cost];
    return [
      ...assembly.report.notices,
      ...missingFiles(setup.workspace, assembly.report.files),
      ...misplacedFiles(assembly, scan.files),
      ...(owner ? [...otherRules(assembly, scan, driverName(facts, setup)), ...leftInOpenClaw(assembly, facts)] : []),
      ...(beat ? [...beat.notices.filter(({ level }) => level !== "info"), heartbeatNotice(beat.cost)] : []),
    ];
  });
  await check((setup) => modelFindings(setup, facts));
  await check(unusedKeys);
  await check(sandboxFindings);
  await check(async (setup) => {
    (await runtime.driver(driverName(facts, setup))).check?.(setup);
    return [];
  });
  if (owner) await check((setup) => jobFindings(runtime, setup));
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
  return { ok: findings.every(({ level }) => level === "info"), workspace, findings, ...guidance, heartbeat, live };
}
