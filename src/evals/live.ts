import type { UIMessage } from "ai";
import { agents } from "../chat/definition.ts";
import { answerOf } from "../chat/message/parts.ts";
import { currentScope, type Scope } from "../engine/scope.ts";
import { decode } from "../engine/values.ts";
import { ownerOf, type TraceContext } from "../platform/owner.ts";
import { tasks } from "../tasks/definition.ts";
import { callRun } from "../tasks/protocol.ts";
import type { Scorer } from "../tasks/scoring.ts";
import { fromReply, grade, recordScore, type Subject } from "./scoring.ts";

type Ended = { site: TraceContext } & (
  | { asked: UIMessage | undefined; reply: UIMessage }
  | { task: string; version: number }
);

/** Scores a real run or turn, which has ended. */
export async function scoreLive(payload: unknown): Promise<void> {
  const ended = payload as Ended;
  const scope = currentScope() as Scope;
  // What a scorer triggers is not scored in its turn, which could go on for ever. This is real traffic, so its tools are real.
  ownerOf(scope).trial = { id: scope.caller.id, liveTools: "all" };
  const scoring =
    "task" in ended
      ? tasks().version(ended.task, ended.version)?.scoring
      : agents().find(String(ended.site.agent))?.scoring;
  const seen = await subjectOf(ended);
  if (!seen) return;
  const score = async (scorer: Scorer) =>
    recordScore(ended.site, "live", await grade(scorer, { ...seen, expected: undefined, metadata: {} }));
  await Promise.all(scoring?.scorers.map(score) ?? []);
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
