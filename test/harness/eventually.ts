import { vi } from "vitest";

/** For concurrent tests. The imported `expect.poll` throws in one of those if another has just ended. */
export const eventually = (check) => vi.waitFor(check, { timeout: 90_000, interval: 60 });
