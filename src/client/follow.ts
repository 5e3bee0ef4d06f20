import { createParser } from "eventsource-parser";
import { backOff, watchSilence } from "./backoff.ts";
import { isTransient, networkError, unexpectedResponse } from "./error.ts";
import type { CallOptions, Http } from "./http.ts";
import type { Run, RunEvent } from "./task-types.ts";

/** The server sends a comment every 20 s. */
const DEAD_AFTER_SECONDS = 50;

export interface FollowOptions extends CallOptions {
  /** The `position` of the last stream event that you have. */
  after?: number;
}

/** A run's events until it ends, over as many connections as that takes. */
export async function* follow(http: Http, id: string, { after = 0, signal }: FollowOptions = {}) {
  let lastRun = "";
  for (let failures = 0; ; failures++) {
    try {
      for await (const data of listen(http, id, after, signal)) {
        failures = 0;
        const event: RunEvent | { type: "end" } = JSON.parse(data);
        if (event.type === "end") return;
        // Each connection begins with the run as it stands, which may be no news.
        if (event.type === "run" && data === lastRun) continue;
        if (event.type === "run") lastRun = data;
        if (event.type === "stream") after = event.position;
        yield event;
      }
    } catch (error) {
      signal?.throwIfAborted();
      if (!isTransient(error)) throw error;
    }
    await backOff(failures, signal);
  }
}

export async function lastState(events: AsyncIterable<RunEvent>): Promise<Run> {
  let run: Run | undefined;
  for await (const event of events) if (event.type === "run") run = event.run;
  return run as Run; // the server always sends it before the end
}

/** The events of one connection. */
async function* listen(http: Http, id: string, after: number, outer: AbortSignal | undefined): AsyncGenerator<string> {
  const connection = new AbortController();
  const { signal } = connection;
  const abort = () => connection.abort();
  outer?.throwIfAborted();
  outer?.addEventListener("abort", abort);
  const lost = (cause?: unknown) => networkError("The connection to the run was lost.", cause);
  const silence = watchSilence((seconds) => seconds >= DEAD_AFTER_SECONDS && connection.abort(lost()));
  try {
    const response = await http.send("GET /v1/runs/{id}/events", [id], { query: { after }, signal });
    if (!response.body || !response.headers.get("content-type")?.includes("event-stream")) {
      throw unexpectedResponse(response);
    }
    const events: string[] = [];
    const parser = createParser({ onEvent: ({ data }) => events.push(data) });
    const reader = response.body.getReader();
    const decoder = new TextDecoder();
    for (;;) {
      const { done, value } = await reader.read().catch((cause) => Promise.reject(lost(cause)));
      if (done) return;
      silence.heard();
      parser.feed(decoder.decode(value, { stream: true }));
      for (const data of events.splice(0)) {
        outer?.throwIfAborted();
        yield data;
      }
    }
  } finally {
    silence.stop();
    outer?.removeEventListener("abort", abort);
    abort();
  }
}
