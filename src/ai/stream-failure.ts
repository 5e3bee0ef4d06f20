import type { streamText } from "ai";

type Result = ReturnType<typeof streamText>;

/** Every other promise of a result is made from these. */
const PROMISES = ["steps", "totalUsage", "finishReason", "rawFinishReason", "stoppedBy"];
/** The streams that have no part for an error. */
const STREAMS = ["textStream", "partialOutputStream", "elementStream"];

/**
 * When a later step fails, the SDK's result settles with what the steps before it said, and its text stream just ends.
 * A task would take that for the answer. This makes each of them throw the failure instead.
 */
export function failWith(result: Result, failure: () => { error: unknown } | undefined): void {
  const sdk = Object.getPrototypeOf(result);
  const check = () => {
    const failed = failure();
    if (failed) throw failed.error;
  };
  const override = (name: string, wrap: (own: never) => unknown) =>
    Object.defineProperty(result, name, { get: () => wrap(Reflect.get(sdk, name, result) as never) });

  for (const name of PROMISES) override(name, (own: Promise<unknown>) => own.finally(check));
  for (const name of STREAMS) override(name, (own: ReadableStream) => failingAtEnd(own, check));
  result.consumeStream = (options) => {
    const consumed: Promise<void> = sdk.consumeStream
      .call(result, options)
      .then(check)
      .catch(options?.onError ?? ((error: unknown) => Promise.reject(error)));
    consumed.catch(() => {}); // the SDK calls it without waiting
    return consumed;
  };
}

/** It reads only on demand, since an error would discard whatever was queued ahead of it. */
function failingAtEnd(stream: ReadableStream, check: () => void): ReadableStream {
  const reader = stream.getReader();
  const pull = async (controller: ReadableStreamDefaultController) => {
    const { done, value } = await reader.read();
    if (!done) return controller.enqueue(value);
    check();
    controller.close();
  };
  return new ReadableStream({ pull, cancel: (reason) => reader.cancel(reason) }, { highWaterMark: 0 });
}
