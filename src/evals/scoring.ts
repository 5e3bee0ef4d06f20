import type { UIMessage } from "ai";
import { answerOf, asTool, toolName } from "../chat/message/parts.ts";
import { asError } from "../engine/errors.ts";
import { deriveId } from "../engine/ids.ts";
import { SELF } from "../engine/journal.ts";
import { currentScope, type Scope } from "../engine/scope.ts";
import { step } from "../engine/step.ts";
import { quote } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import type { TraceContext } from "../platform/context.ts";
import type { Score, Scorer, ScorerArguments } from "../tasks/scoring.ts";
import type { TraceMessage } from "../traces/events.ts";
import { redactFully } from "../traces/privacy.ts";
import type { TrialDetail } from "./resources.ts";

const MAX_REASON_CHARACTERS = 1000;
const TOOL_STATUSES = { "output-available": "ok", "output-error": "error", "output-denied": "denied" } as const;

export type Subject = Omit<ScorerArguments, "signal">;
export type Graded = TrialDetail["scores"][number];

export function brief(text: string, field = "message"): string {
  return redactFully(text, field).slice(0, MAX_REASON_CHARACTERS);
}

/** What a scorer sees of an agent's reply. */
export function fromReply(reply: UIMessage): Pick<Subject, "output" | "toolCalls"> {
  const toolCalls = reply.parts
    .flatMap((part) => asTool(part) ?? [])
    .map((part) => {
      const status = TOOL_STATUSES[part.state as keyof typeof TOOL_STATUSES] ?? "unanswered";
      return { name: toolName(part), input: part.input, output: part.output, status };
    });
  return { output: answerOf(reply), toolCalls };
}

/** Runs a scorer as a step, so a crash repeats none that has answered. Never throws. */
export function grade({ name, timeout = "1m", score }: Scorer, subject: Subject): Promise<Graded> {
  // Each gets a copy, so that none can change what another sees.
  const body = async ({ signal }: { signal: AbortSignal }) =>
    readScore(await score({ ...structuredClone(subject), signal }));
  return step(`score:${name}`, body, { timeout, retry: { maxAttempts: 1 } }).then(
    (read) => ({ scorer: name, ...read, error: null }),
    (error) => ({ scorer: name, value: null, reason: null, error: brief(asError(error).message) }),
  );
}

function readScore(given: Score): Pick<Graded, "value" | "reason"> {
  const { score, reason } = typeof given === "object" && given !== null ? given : { score: given, reason: undefined };
  const value = typeof score === "boolean" ? Number(score) : score;
  if (typeof value === "number" && value >= 0 && value <= 1)
    return { value, reason: reason ? brief(String(reason), "reason") : null };
  throw new Error(
    `The scorer gave ${quote(String(score))}. Return a number from 0 to 1, a boolean, or { score, reason }.`,
  );
}

/** Has this run's object send a score to the trace store, under the run or turn that was scored. */
export function recordScore(site: TraceContext, origin: "live" | "eval", graded: Graded): void {
  const { traceId, ...place } = site;
  const id = deriveId("score", site.source, site.path, graded.scorer);
  const row = { ...place, ...graded, id, origin, revision: 0, actor: null, createdAt: clock.now() };
  const message: TraceMessage = { type: "trace", event: { table: "scores", row } };
  (currentScope() as Scope).caller.emitter.emit({ to: SELF, message }, { repeat: true });
}
