import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";

const app = sharedApp();

test("requests that race to set the trace store up are all answered, and no error is logged", async () => {
  const lists = await Promise.all(Array.from({ length: 30 }, () => app.get("/v1/runs")));
  expect(lists).toEqual(Array(30).fill({ data: [], nextCursor: null }));
  await app.runtime.kill(); // so that all its output is in
  expect(app.runtime.output).not.toMatch(/error|constraint/i);
});
