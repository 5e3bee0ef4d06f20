import type { UIMessage } from "ai";
import type { RunEnded, TurnEnded } from "../capability/hooks.ts";
import { everyAgent } from "../chat/definition.ts";
import { answerOf } from "../chat/message/parts.ts";
import { deriveId, digest } from "../engine/ids.ts";
import { currentScope, type Scope } from "../engine/scope.ts";
import { decode, encodeTrusted } from "../engine/values.ts";
import { NOBODY, type TraceContext } from "../platform/context.ts";
import type { Host } from "../platform/host.ts";
import { withTenant } from "../platform/tenant.ts";
import { adopt } from "../tasks/children.ts";
import { ownTask, tasks } from "../tasks/definition.ts";
import { callRun } from "../tasks/protocol.ts";
import type { Scorer, Scoring } from "../tasks/scoring.ts";
import { startMessage } from "../tasks/starting.ts";
import { isInternal } from "../tasks/state.ts";
import { fromReply, grade, recordScore, type Subject } from "./scoring.ts";

type Ended = { site: TraceContext } & (
  | { asked: UIMessage | undefined; reply: UIMessage }
  | { task: string; version: number }
);

/** Off under `stint/test`, where a judge would take the replies that were scripted for the agent. */
export const liveScoring = { on: true };

export const scoreTask = ownTask("$score", scoreLive);

export function scoreRun({ host, context, task, status }: RunEnded): void {
  if (status !== "COMPLETED" || isInternal(task.id) || context.inherited.trial) return;
  startScoring(host, context.site, task.version, () => ({ version: task.version, task: task.id }));
}

export function scoreTurn({ host, context, completed, exchange }: TurnEnded): void {
  if (completed) startScoring(host, context.site, 1, exchange);
}

function scoringOf({ task, agent }: TraceContext, version = 1): Scoring | undefined {
  return (task ? tasks().version(task, version) : everyAgent().find(String(agent)))?.scoring;
}

/**
 * The scoring run is adopted, so it is erased with the original. But it has no parent, so what a judge costs is no part
 * of the original's cost.
 */
function startScoring(host: Host, site: TraceContext, version: number, subject: () => object): void {
  const scoring = scoringOf(site, version);
  if (!scoring || !liveScoring.on) return;
  const runId = deriveId("run", site.source, site.path, "score");
  if (Number.parseInt(digest(runId).slice(0, 8), 16) / 2 ** 32 >= scoring.sampleRate) return;
  const message = startMessage(scoreTask, runId, {}, { auth: withTenant(NOBODY, site.tenant) });
  adopt(host.storage, `run:${runId}`);
  host.outbox.post(`run:${runId}`, { message, value: encodeTrusted({ site, ...subject() }) });
}

/** Scores a real run or turn, which has ended. */
async function scoreLive(payload: unknown): Promise<void> {
  const ended = payload as Ended;
  const scope = currentScope() as Scope;
  // What a scorer triggers is not scored in its turn, which could go on for ever. This is real traffic, so its tools are real.
  scope.caller.context.inherited.trial = { id: scope.caller.id, liveTools: "all" };
  const seen = await subjectOf(ended);
  if (!seen) return;
  const score = async (scorer: Scorer) =>
    recordScore(ended.site, "live", await grade(scorer, { ...seen, expected: undefined, metadata: {} }));
  await Promise.all(scoringOf(ended.site, "task" in ended ? ended.version : undefined)?.scorers.map(score) ?? []);
}

async function subjectOf(ended: Ended): Promise<Pick<Subject, "input" | "output" | "toolCalls"> | undefined> {
  if ("reply" in ended) return { input: ended.asked ? answerOf(ended.asked) : "", ...fromReply(ended.reply) };
  // Not a step: neither ever changes, and together they may be more than one value can hold.
  const read = (name: "payload" | "output") => callRun(String(ended.site.runId), (run) => run.content(name));
  const [payload, result] = await Promise.all([read("payload"), read("output")]);
  if (!payload || !result) return undefined;
  const [input, output] = [decode(payload), decode(result)];
  return ended.task.startsWith("$agent:")
    ? { input: (input as { prompt: string }).prompt, ...fromReply(output as UIMessage) }
    : { input, output, toolCalls: [] };
}
