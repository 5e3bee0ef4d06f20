import type { UIMessage, UIMessageChunk } from "ai";
import { diffPart } from "./message/diff.ts";
import {
  asTool,
  committedLength,
  indexOfCall,
  isText,
  type Part,
  STAGE,
  stageOf,
  type ToolPart,
} from "./message/parts.ts";

/**
 * The assistant message as clients have it. Every change goes out as chunks, and only changes that move it forward
 * are taken. So a replay can pour the whole response in again, and clients get only what is new.
 */
export class Reply {
  readonly parts: Part[];

  constructor(
    readonly id: string,
    parts: Part[],
    private readonly emit: (chunks: UIMessageChunk[]) => void,
  ) {
    this.parts = [...parts];
  }

  get message(): UIMessage {
    return { id: this.id, role: "assistant", parts: [...this.parts] };
  }

  call(toolCallId: string): ToolPart | undefined {
    return asTool(this.parts[indexOfCall(this.parts, toolCallId)]);
  }

  /** Takes on a part from an execution's own version of the message. Returns whether that changed anything. */
  absorb(source: Part[], index: number): boolean {
    // A step's start is held until it has content, so that no message ends with an empty step.
    if (source[index]?.type === "step-start") return false;
    while (this.parts.length < index) this.update(this.parts.length, source[this.parts.length] as Part);
    return this.update(index, source[index] as Part);
  }

  update(index: number, part: Part | ToolPart): boolean {
    const from = this.parts[index];
    const to = part as Part;
    if (from && !movesForward(from, to)) return false;
    this.parts[index] = to;
    this.emit(diffPart(from, to, index));
    return true;
  }

  updateCall(toolCallId: string, change: (part: ToolPart) => ToolPart): void {
    const part = this.call(toolCallId);
    if (part) this.update(indexOfCall(this.parts, toolCallId), change(part));
  }

  /** Takes back what may belong to an attempt that failed or was cut off. */
  rewind(): void {
    const length = committedLength(this.parts);
    if (length === this.parts.length) return;
    const ended = this.parts.flatMap((part, index) =>
      index >= length && isText(part) ? diffPart(part, { ...part, state: "done" }, index) : [],
    );
    this.parts.length = length;
    this.emit([...ended, { type: "reset-step" }]);
  }
}

function movesForward(from: Part, to: Part): boolean {
  if (isText(from) && isText(to)) {
    return from.type === to.type && from.state === "streaming" && to.text.length >= from.text.length;
  }
  const [before, after] = [asTool(from), asTool(to)];
  if (!before || before.toolCallId !== after?.toolCallId) return false;
  const stage = stageOf(before);
  if (stageOf(after) !== stage) return stageOf(after) > stage;
  return stage === STAGE.preliminary || (stage === STAGE.streaming && (after.rawInput ?? "") > (before.rawInput ?? ""));
}
