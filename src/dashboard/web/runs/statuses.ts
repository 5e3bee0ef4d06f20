import type { Run } from "../api/types.ts";

type Status = Run["status"];

const LIVE: Status[] = ["DELAYED", "QUEUED", "EXECUTING", "WAITING", "PENDING_VERSION", "DIVERGED", "UNDOING"];

export const STATUSES: Status[] = [...LIVE, "COMPLETED", "FAILED", "CANCELED", "EXPIRED", "TIMED_OUT", "CRASHED"];

export const isLive = (status: Status) => LIVE.includes(status);
export const canRetry = (status: Status) => !isLive(status) && status !== "COMPLETED";
