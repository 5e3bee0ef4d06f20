// A worker runs one file after another, so that it loads the packages once. Each file still gets a Stint of its own.
import { afterAll, vi } from "vitest";

const { fetch } = globalThis; // which Stint wraps

vi.resetModules();
afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
  globalThis.fetch = fetch;
});
