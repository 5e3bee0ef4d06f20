import { DurableObject } from "#workers";

export { StintChat } from "./chat/object.ts";
export { StintGate } from "./gates/object.ts";
export { StintScheduler } from "./schedules/object.ts";
export { StintRun } from "./tasks/object.ts";
export { StintTraces } from "./traces/object.ts";

/**
 * Reserved for settings that change without a deploy, and never called. Adding a class later would take a change to
 * every app's configuration, and block rolling back past it, so the set of six is fixed.
 */
export class StintSettings extends DurableObject {}
