import type { StreamTextTransform, Tool, ToolSet } from "ai";

type Run = (onProgress: (output: unknown) => void) => Promise<unknown>;

/**
 * A tool's progress, in a stream. The SDK asks at once whether a call gives an iterable, and Stint cannot know until
 * the call's step has started. So every tool that may give one is made to.
 */
export class ToolProgress {
  /** Whether any tool may report progress. */
  #wanted = false;
  /** By call: for each value that it has yielded and the stream has yet to pass, whether that is its result. */
  readonly #yielded = new Map<string, boolean[]>();

  /** For a tool that is made only once the stream has begun. */
  expect(): void {
    this.#wanted = true;
  }

  /** An async function can only give a promise. */
  follows({ execute }: Tool): boolean {
    const may = Object.prototype.toString.call(execute) !== "[object AsyncFunction]";
    this.#wanted ||= may;
    return may;
  }

  /** Yields the progress while `run` is live, and then its result, which the SDK takes as final. */
  async *of(toolCallId: string, run: Run): AsyncGenerator<unknown> {
    const yielded = this.#yielded.get(toolCallId) ?? [];
    this.#yielded.set(toolCallId, yielded);
    const waiting: unknown[] = [];
    let over = false;
    let wake = () => {};
    const result = run((output) => {
      waiting.push(output);
      wake();
    });
    const end = () => {
      over = true;
      wake();
    };
    result.then(end, end);
    while (waiting.length > 0 || !over) {
      if (waiting.length === 0) {
        await new Promise<void>((resolve) => (wake = resolve));
        continue;
      }
      yielded.push(false);
      yield waiting.shift();
    }
    const output = await result;
    yielded.push(true);
    yield output;
  }

  /** The SDK reports the last value as progress too, before it reports it as the result. These take that out. */
  get transforms(): StreamTextTransform<ToolSet>[] {
    const withoutEchoes: StreamTextTransform<ToolSet> = () =>
      new TransformStream({
        transform: (part, controller) => {
          const isEcho = part.type === "tool-result" && part.preliminary && this.#yielded.get(part.toolCallId)?.shift();
          if (!isEcho) controller.enqueue(part);
        },
      });
    return this.#wanted ? [withoutEchoes] : [];
  }
}
