/** What the Worker's `limited` task declares, and the checker holds it to. */
export const LIMITS = { concurrency: { total: 3, perKey: 2 }, perSecond: 4 };
