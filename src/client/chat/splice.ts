import { isToolUIPart, readUIMessageStream, type UIMessage, type UIMessageChunk } from "ai";
import { commitsStep, type Part, STAGE, stageOf } from "./parts.ts";

/** The message as the SDK has built it from these chunks. */
export async function fold(base: UIMessage | undefined, chunks: UIMessageChunk[]): Promise<UIMessage> {
  // A step's start shows only along with the next change, and another `start` counts as one.
  const all = structuredClone([...chunks, ...chunks.filter(({ type }) => type === "start").slice(0, 1)]);
  const stream = new ReadableStream<UIMessageChunk>({
    start(controller) {
      for (const chunk of all) controller.enqueue(chunk);
      controller.close();
    },
  });
  let message: UIMessage = { id: "", role: "assistant", parts: [] };
  for await (message of readUIMessageStream({ message: structuredClone(base), stream }));
  return message;
}

/** Names each part by its step and its place in that step, in the same way for a message and for its chunks. */
class Names {
  #step = 0;
  readonly #counts = new Map<string, number>();

  next(type: string): string {
    if (type === "step-start") {
      this.#step++;
      this.restartStep();
    }
    this.#counts.set(type, (this.#counts.get(type) ?? 0) + 1);
    return `${this.#step}/${type}/${this.#counts.get(type)}`;
  }

  call(toolCallId: string): string {
    return `${this.#step}/call/${toolCallId}`;
  }

  restartStep(): void {
    this.#counts.clear();
  }
}

/**
 * Joins a replay onto a stream that was cut off, since the SDK cannot start a message over. The last step is taken
 * back if a retry could have replaced it. The rest is passed over, so that no tool is called twice and no local answer
 * is lost. After a crash the server may be behind the client, so this goes on into the live chunks.
 */
export class Splice {
  readonly #had = new Map<string, Part>();
  readonly #names = new Names();
  /** The parts that the client had, by the ids under which the replay refers to them. */
  readonly #known = new Map<string, { part: Part; replayed: number } | undefined>();
  #rewind: boolean;
  /** Whether the client's last step holds anything that came from the replay. */
  #added = false;

  constructor({ parts }: UIMessage) {
    const content = parts.findLastIndex(({ type }) => type === "step-start") + 1;
    const kept = parts.slice(content).some(commitsStep) ? parts : parts.slice(0, content);
    this.#rewind = kept.length < parts.length;
    const names = new Names();
    for (const part of kept)
      this.#had.set(isToolUIPart(part) ? names.call(part.toolCallId) : names.next(part.type), part);
  }

  /** What the client needs of one chunk of the replay. */
  take(chunk: UIMessageChunk): UIMessageChunk[] {
    const rewind: UIMessageChunk[] = this.#rewind ? [{ type: "reset-step" }] : [];
    this.#rewind = false;
    const unseen = this.#unseen(chunk);
    return unseen ? [...rewind, unseen] : rewind;
  }

  #unseen(chunk: UIMessageChunk): UIMessageChunk | false {
    switch (chunk.type) {
      case "start-step":
        return this.#isNew(this.#names.next("step-start")) && chunk;
      case "reset-step":
        this.#names.restartStep();
        return this.#added && chunk;
      case "text-start":
      case "reasoning-start":
        return this.#isNew(this.#names.next(chunk.type.replace("-start", "")), `text/${chunk.id}`) && chunk;
      case "text-delta":
      case "reasoning-delta": {
        const known = this.#known.get(`text/${chunk.id}`);
        if (!known || !("text" in known.part)) return chunk;
        const delta = chunk.delta.slice(Math.max(known.part.text.length - known.replayed, 0));
        known.replayed += chunk.delta.length;
        return stageOf(known.part) === STAGE.streaming && { ...chunk, delta };
      }
      case "text-end":
      case "reasoning-end":
        return this.#isBefore(`text/${chunk.id}`, STAGE.complete) && chunk;

      case "tool-input-start":
        return this.#isNew(this.#names.call(chunk.toolCallId), `call/${chunk.toolCallId}`) && chunk;
      case "tool-input-delta":
        return !this.#known.get(`call/${chunk.toolCallId}`) && chunk;
      case "tool-input-available":
      case "tool-input-error": {
        this.#isNew(this.#names.call(chunk.toolCallId), `call/${chunk.toolCallId}`);
        const stage = chunk.type === "tool-input-error" ? STAGE.settled : STAGE.complete;
        return this.#isBefore(`call/${chunk.toolCallId}`, stage) && chunk;
      }
      case "tool-approval-request":
        this.#known.set(`approval/${chunk.approvalId}`, this.#known.get(`call/${chunk.toolCallId}`));
        return this.#isBefore(`call/${chunk.toolCallId}`, STAGE.asked) && chunk;
      case "tool-approval-response": // the server's answer stands, even over the client's own
        return this.#isBefore(`approval/${chunk.approvalId}`, STAGE.preliminary) && chunk;
      case "tool-output-available":
      case "tool-output-error":
      case "tool-output-denied":
        return this.#isBefore(`call/${chunk.toolCallId}`, STAGE.settled) && chunk;

      case "start":
      case "finish-step":
      case "finish":
      case "error":
      case "abort":
      case "message-metadata":
        return chunk;
      default:
        // A data part with an id replaces itself, and a transient one is not kept.
        if ("data" in chunk && (chunk.id !== undefined || chunk.transient)) return chunk;
        return this.#isNew(this.#names.next(chunk.type)) && chunk;
    }
  }

  #isNew(name: string, id?: string): boolean {
    const part = this.#had.get(name);
    if (id) this.#known.set(id, part && { part, replayed: 0 });
    this.#added ||= !part;
    return !part;
  }

  #isBefore(id: string, stage: number): boolean {
    const known = this.#known.get(id);
    return !known || stageOf(known.part) < stage;
  }
}
