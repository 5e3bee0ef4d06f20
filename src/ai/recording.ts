import type { Clock } from "../engine/clock.ts";
import { nextWindowMs } from "./merge-window.ts";
import type { StreamPart } from "./provider-types.ts";

type Delta = StreamPart & { type: "text-delta" | "reasoning-delta" | "tool-input-delta" };

function isDelta(part: StreamPart | undefined): part is Delta {
  return part?.type === "text-delta" || part?.type === "reasoning-delta" || part?.type === "tool-input-delta";
}

/** Appends a part, merging it into the last one if both are deltas of the same text. */
function append(parts: StreamPart[], part: StreamPart): void {
  const last = parts.at(-1);
  if (isDelta(part) && isDelta(last) && last.type === part.type && last.id === part.id) {
    const delta = last.delta + part.delta;
    if (part.providerMetadata) Object.assign(last, part);
    last.delta = delta;
  } else {
    parts.push(isDelta(part) ? { ...part } : part);
  }
}

/** Two calls with one id would share a journal key and a part of the message, so the later one is renamed. */
export function distinctCallIds<Part extends { type: string }>(parts: Part[]): Part[] {
  const seen = new Set<unknown>();
  return parts.map((part) => {
    if (part.type !== "tool-call" || !("toolCallId" in part)) return part;
    let { toolCallId } = part;
    while (seen.has(toolCallId)) toolCallId = `${toolCallId}_${seen.size}`;
    seen.add(toolCallId);
    return { ...part, toolCallId };
  });
}

export interface Recording {
  /** Passed on while the model ran. */
  shown: StreamPart[];
  /** What would set off a tool, an approval or the next step. Passed on only once the model's step has committed. */
  held: StreamPart[];
  /** From the request to the first of the model's output. */
  firstChunkMs?: number;
}

/** Whether the model called no tool, not even one of its provider's. */
export function isFinal({ shown, held }: Recording): boolean {
  return held.length === 1 && !shown.some(({ type }) => type.startsWith("tool-"));
}

/**
 * Reads a provider's stream to its end. The first delta is passed on at once, and those that follow are merged for a
 * moment first: `streamText` spends far more time on each part than on its length.
 */
export async function record(
  stream: ReadableStream<StreamPart>,
  show: (part: StreamPart) => void,
  {
    clock,
    signal,
    startedAt,
    hear,
  }: { clock: Clock; signal: AbortSignal; startedAt: number; hear(part: StreamPart): void },
): Promise<Recording> {
  const shown: StreamPart[] = [];
  const held: StreamPart[] = [];
  const merging: StreamPart[] = [];
  const marks = new CallMarks();
  let firstChunkMs: number | undefined;
  let cancelWindow: (() => void) | undefined;

  const flush = () => {
    for (const part of merging.splice(0)) {
      show(part);
      if (part.type !== "raw" && part.type !== "ping") append(shown, part);
    }
  };
  const openWindow = () => clock.after(nextWindowMs(clock.now()), closeWindow);
  const closeWindow = (): void => {
    cancelWindow = merging.length > 0 ? openWindow() : undefined;
    flush();
  };

  const reader = stream.getReader();
  const cancel = () => void reader.cancel(signal.reason).catch(() => {});
  signal.addEventListener("abort", cancel);
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      const part = next.value;
      if (part.type === "error") throw part.error;
      hear(part);
      if (isDelta(part) || part.type === "tool-call") firstChunkMs ??= clock.now() - startedAt;
      if (mustWait(part)) {
        held.push(part);
      } else if (!isDelta(part) || part.delta !== "" || part.providerMetadata) {
        if (!isDelta(part)) merging.push(...marks.before(part, held));
        append(merging, part);
        if (isDelta(part) && cancelWindow) continue;
        if (isDelta(part)) cancelWindow = openWindow();
        flush();
      }
    }
    signal.throwIfAborted();
    // A provider package makes up an "interrupted" finish for a response that was closed early.
    const finished = held.some((part) => part.type === "finish" && part.finishReason.unified !== "interrupted");
    if (!finished) throw new Error("The model's stream ended before it finished.");
    flush();
    return { shown, held: distinctCallIds(held), firstChunkMs };
  } finally {
    cancelWindow?.();
    signal.removeEventListener("abort", cancel);
    cancel();
  }
}

/**
 * A held call keeps its place by the start and end of its input, which are shown. Where a provider sends neither, they
 * are made up, but only if something follows the call.
 */
class CallMarks {
  readonly #sent = new Set<string>();

  before(part: StreamPart, held: StreamPart[]): StreamPart[] {
    if (part.type === "tool-input-start" || part.type === "tool-input-end") this.#sent.add(`${part.type} ${part.id}`);
    if (["raw", "ping", "response-metadata"].includes(part.type) || part.type.endsWith("-end")) return [];
    const marks = held.flatMap((call): StreamPart[] => {
      if (call.type !== "tool-call") return [];
      const { toolCallId: id, toolName, dynamic } = call;
      return [
        { type: "tool-input-start", id, toolName, dynamic },
        { type: "tool-input-end", id },
      ].filter(({ type }) => !this.#sent.has(`${type} ${id}`)) as StreamPart[];
    });
    for (const { type, id } of marks as { type: string; id: string }[]) this.#sent.add(`${type} ${id}`);
    return marks;
  }
}

function mustWait(part: StreamPart): boolean {
  return (
    part.type === "finish" ||
    part.type === "tool-approval-request" ||
    (part.type === "tool-call" && !part.providerExecuted)
  );
}
