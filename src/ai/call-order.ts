import type { ModelMessage, StepResult, TextStreamPart, ToolSet } from "ai";

interface Part {
  type: string;
  toolCallId?: string;
  providerExecuted?: boolean;
  text?: string;
}

/** The chunks that each add a part to a step's content while the model is still streaming. */
const LIVE = ["text-start", "reasoning-start", "file", "reasoning-file", "custom", "source"];
const LIVE_FROM_PROVIDER = ["tool-call", "tool-result", "tool-error"];

/**
 * A streamed step's tool calls reach the SDK only once it has committed, so the SDK lists them after everything else.
 * Providers refuse a step that comes back in another order. This puts each call back where its input ended.
 */
export class CallOrder {
  #live = 0;
  /** By call: how many of the step's live parts came before it. */
  readonly #places = new Map<string, number>();
  /** The last step's content, if it had to be put in order. */
  #restored: Part[] | undefined;

  see(chunk: TextStreamPart<ToolSet>): void {
    if (chunk.type === "start-step") {
      this.#live = 0;
      this.#places.clear();
    } else if (chunk.type === "tool-input-end") {
      if (!this.#places.has(chunk.id)) this.#places.set(chunk.id, this.#live);
    } else if (isLive(chunk)) {
      this.#live++;
    }
  }

  /** Call as a step ends. It changes the step's own arrays, as the SDK builds its results from those. */
  restoreStep({ content, response }: StepResult<ToolSet>): void {
    const parts = content as Part[];
    const placeOf = (call: Part) => this.#places.get(call.toolCallId as string) ?? this.#live;
    const early = parts.filter(
      (part) => part.type === "tool-call" && !part.providerExecuted && placeOf(part) < this.#live,
    );
    this.#restored = early.length > 0 ? parts : undefined;
    for (const [count, call] of early.toSorted((a, b) => placeOf(a) - placeOf(b)).entries()) {
      parts.splice(parts.indexOf(call), 1);
      parts.splice(placeOf(call) + count, 0, call);
    }
    this.restoreMessages(response.messages);
  }

  /** For the messages of the next step, which end with the SDK's own copy of the last one's. */
  restoreMessages(messages: readonly ModelMessage[]): void {
    if (!this.#restored) return;
    const parts = messages.findLast(({ role }) => role === "assistant")?.content as Part[];
    const left = parts.splice(0);
    for (const original of this.#restored) {
      const index = left.findIndex((part) => standsFor(part, original));
      if (index !== -1) parts.push(...left.splice(index, 1));
    }
    parts.push(...left);
  }
}

function isLive(chunk: Part & { preliminary?: boolean }): boolean {
  if (LIVE.includes(chunk.type)) return true;
  return chunk.providerExecuted === true && !chunk.preliminary && LIVE_FROM_PROVIDER.includes(chunk.type);
}

function standsFor(part: Part, original: Part): boolean {
  if (part.type !== (original.type === "tool-error" ? "tool-result" : original.type)) return false;
  return part.text === original.text && (original.toolCallId ?? part.toolCallId) === part.toolCallId;
}
