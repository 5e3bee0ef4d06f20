export const RUN_STATUSES = [
  "DELAYED",
  "QUEUED",
  "EXECUTING",
  "WAITING",
  "PENDING_VERSION",
  "DIVERGED",
  "UNDOING",
  "COMPLETED",
  "FAILED",
  "CANCELED",
  "EXPIRED",
  "TIMED_OUT",
  "CRASHED",
] as const;

export type RunStatus = (typeof RUN_STATUSES)[number];

export const FAILURE_STATUSES = ["FAILED", "CRASHED", "TIMED_OUT", "EXPIRED"] as const;
