import worker, * as objects from "./stint.ts";
import { countingAll, withUsageRoute } from "./usage.ts";

export const StintChat = countingAll("chat", objects.StintChat);
export const StintRun = countingAll("run", objects.StintRun);
export const StintTraces = countingAll("traces", objects.StintTraces);
export const { StintGate, StintScheduler, StintSettings } = objects;

export default withUsageRoute(worker);
