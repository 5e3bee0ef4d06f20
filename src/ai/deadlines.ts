import { Buffer } from "node:buffer";
import type { ToolSet } from "ai";
import type { Clock } from "../engine/clock.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { MAX_VALUE_BYTES } from "../engine/values.ts";
import type { Plan } from "./attempts.ts";
import type { ToolPolicy } from "./policy.ts";
import type { StreamPart } from "./provider-types.ts";
import { waitingTools } from "./tool-steps.ts";

const MINUTE = 60_000;

/** For one attempt, however much it says. */
export const ATTEMPT_MS = 15 * MINUTE;

/** For work that a person in a chat is waiting for: a tool, a step, or a model that thinks in silence. */
export const WATCHED_WORK_MS = 5 * MINUTE;

/** How long a model may say nothing. */
export interface Deadlines {
  /** Before its first output. */
  firstMs: number;
  /** In the middle of its text. */
  textMs: number;
  /** While it reasons, writes a tool's input or runs a tool, which it may do in silence. */
  workMs: number;
}

/** The AI SDK's names for the two that a call can set. */
export interface ChunkTimeouts {
  firstChunkMs?: number;
  chunkMs?: number;
}

export function deadlinesFor(
  plan: Plan,
  { watched, streams, now, given }: { watched: boolean; streams: boolean; now: number; given: ChunkTimeouts },
): Deadlines {
  const workMs = watched ? WATCHED_WORK_MS : ATTEMPT_MS;
  // The models that have not been asked yet share what is left of the person's minute.
  const unasked = plan.models.filter(({ failures }, index) => failures === 0 || index === plan.turn).length;
  const firstMs = watched ? Math.max((plan.silentSince + 55_000 - now) / unasked, 15_000) : 5 * MINUTE;
  return {
    firstMs: given.firstChunkMs ?? (streams ? firstMs : workMs),
    textMs: given.chunkMs ?? (watched ? 30_000 : 5 * MINUTE),
    workMs: given.chunkMs ?? workMs,
  };
}

/** Gives a timeout to each tool that does its own work and has none. One that waits for a subtask may wait for days. */
export function withToolDeadlines(
  policies: Map<string, ToolPolicy>,
  tools: ToolSet,
  { watched, given }: { watched: boolean; given: { toolMs?: number; tools?: Record<string, number | undefined> } },
): Map<string, ToolPolicy> {
  const working = Object.entries(tools).filter(([, { execute }]) => execute && !waitingTools.has(execute));
  const timed = working.map(([name]): [string, ToolPolicy] => {
    const milliseconds = given.tools?.[`${name}Ms`] ?? given.toolMs ?? (watched ? WATCHED_WORK_MS : ATTEMPT_MS);
    return [name, { ...policies.get(name), timeout: policies.get(name)?.timeout ?? { milliseconds } }];
  });
  return new Map([...policies, ...timed]);
}

/** Ends an attempt whose model stalls, or says more than can be stored. */
export class Watchdog {
  /** When the model last said something, if it has. */
  spokeAt: number | undefined;
  readonly #controller = new AbortController();
  readonly startedAt: number;
  #allowedMs: number;
  #bytes = 0;
  #cancel: () => void;

  constructor(
    private readonly modelId: string,
    private readonly deadlines: Deadlines,
    private readonly clock: Clock,
  ) {
    this.startedAt = clock.now();
    this.#allowedMs = deadlines.firstMs;
    this.#cancel = this.#arm(deadlines.firstMs);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** It only notes the time: a timer for each part would slow the stream. */
  hear(part: StreamPart): void {
    if (!isOutput(part)) return;
    this.spokeAt = this.clock.now();
    this.#allowedMs = part.type === "text-delta" ? this.deadlines.textMs : this.deadlines.workMs;
    this.#bytes += Buffer.byteLength("delta" in part ? part.delta : contentOf(part));
    if (this.#bytes <= MAX_VALUE_BYTES) return;
    const message = `The answer of ${quote(this.modelId)} passed the limit of 16 MiB, and was cut off. Set maxOutputTokens.`;
    throw new StintError("too_large", message);
  }

  stop(): void {
    this.#cancel();
  }

  /** It looks at least once in the shortest deadline, since the next part may change which one applies. */
  #arm(leftMs: number): () => void {
    return this.clock.after(Math.min(leftMs, this.deadlines.textMs), () => {
      const left = (this.spokeAt ?? this.startedAt) + this.#allowedMs - this.clock.now();
      if (left > 0) this.#cancel = this.#arm(left);
      else this.#controller.abort(this.#stalled());
    });
  }

  #stalled(): StintError {
    const [did, option] = this.spokeAt === undefined ? ["did not answer", "firstChunkMs"] : ["fell silent", "chunkMs"];
    const message = `The model ${quote(this.modelId)} ${did} for ${Math.round(this.#allowedMs / 1000)} s, so Stint stopped waiting. Try again. If it needs longer, set timeout.${option}.`;
    return new StintError("timed_out", message);
  }
}

/** A provider that has stalled may still keep its connection alive. */
function isOutput(part: StreamPart): boolean {
  if ("delta" in part) return part.delta !== "";
  return !["stream-start", "response-metadata", "ping", "raw", "custom", "text-start", "error", "finish"].includes(
    part.type,
  );
}

function contentOf(part: StreamPart): string | Uint8Array {
  if (part.type !== "file" && part.type !== "reasoning-file")
    return part.type === "tool-call" ? "" : JSON.stringify(part);
  return part.data.type === "data" ? part.data.data : "";
}
