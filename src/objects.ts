import { DurableObject } from "cloudflare:workers";

export { StintChat } from "./chat/object.ts";
export { StintScheduler } from "./schedules/object.ts";
export { StintRun } from "./tasks/object.ts";
export { StintTraces } from "./traces/object.ts";

// Adding a class takes a change to every app's configuration, and blocks rolling back past it. So the set of six is
// fixed, and these two hold their places. Nothing calls them yet, and an object that is never called costs nothing.

/** Reserved for limits, idempotency keys and debouncing. */
export class StintGate extends DurableObject {}

/** Reserved for settings that change without a deploy. */
export class StintSettings extends DurableObject {}
