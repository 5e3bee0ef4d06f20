// A worker runs one file after another, so that it loads the packages once. Each file still gets a Stint of its own.
import { afterAll, vi } from "vitest";

const real = { Date, fetch };

vi.resetModules();
afterAll(async () => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
  // The last harness of `stint/test` is still open if the clock is still its own. Other files need not load it.
  if (Date !== real.Date) (await import("../../src/testing/world.ts")).World.current?.close();
  Object.assign(globalThis, real);
  for (const name of Object.keys(globalThis)) if (name.startsWith("AI_SDK_")) delete globalThis[name];
});
