export { StintSettings } from "./app/settings-object.ts";
export { StintChat } from "./chat/object.ts";
export { StintGate } from "./gates/object.ts";
export { StintScheduler } from "./schedules/object.ts";
export { StintRun } from "./tasks/object.ts";
export { StintTraces } from "./traces/object.ts";
