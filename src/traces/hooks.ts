import type { Auth } from "../platform/context.ts";
import type { Host } from "../platform/host.ts";
import type { Migrations, Statement } from "../platform/migrations.ts";
import type { Dispatcher } from "../platform/outbox.ts";
import type { SpanEvent } from "./events.ts";

export interface ModelAttemptEnded {
  /** Its object's. What is posted through it commits with the attempt's end. */
  host: Host;
  auth: Auth;
  span: SpanEvent["row"];
}

/** Where tracing consults capabilities. */
export interface TraceHooks {
  /** Tables of its own in the trace store. `write` fills them in the spans' transaction, and may get a span again. */
  readonly projection?: { migrations: Migrations; write(spans: SpanEvent["row"][]): Statement[] };
  /** Outbox lanes that it adds to every run and chat. */
  readonly lanes?: Readonly<Record<string, Dispatcher>>;
  /** Inside the commit that ends a request to a model, whatever the outcome, so it must not throw. */
  onModelAttempt?(attempt: ModelAttemptEnded): void;
}

declare module "../capability/capability.ts" {
  interface Capability extends TraceHooks {}
}
