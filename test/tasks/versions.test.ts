import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";

// Each `app.crash({ RELEASE })` is a deploy: other code, on the same state.
const app = sharedApp();
const DAY = 86_400_000;
const versions = async () => (await app.get("/v1/versions")).data.filter(({ task }) => task === "evolving");

async function waiting() {
  const run = await app.trigger("evolving");
  await run.until("WAITING");
  return run;
}

test("without a new version, a run goes on with a step added ahead of it and an earlier one removed", async () => {
  const run = await waiting();
  await app.crash({ RELEASE: "edited" });
  await app.advance(DAY, run.address);
  expect((await run.finished()).output.results).toEqual(["b done", null, "added done", "c done"]);
  expect(run.names()).toEqual(["a", "b", "added", "c"]);
});

test("a run keeps its version, parks while that is withdrawn, and goes on when it is restored", async () => {
  await app.crash({ RELEASE: "first" });
  const [kept, stranded] = [await waiting(), await waiting()];
  await app.crash({ RELEASE: "both" });
  const fresh = await waiting();
  await expect.poll(versions).toEqual([
    { task: "evolving", version: 1, deployed: true, liveRuns: 2 },
    { task: "evolving", version: 2, deployed: true, liveRuns: 1 },
  ]);
  await app.advance(DAY, kept.address, fresh.address);
  expect([(await kept.finished()).output.version, (await fresh.finished()).output.version]).toEqual([1, 2]);

  await app.crash({ RELEASE: "second" });
  await app.probe(stranded.address, "ring");
  await stranded.until("PENDING_VERSION");
  await expect.poll(async () => (await app.get("/v1/runs?status=PENDING_VERSION")).data).toHaveLength(1);
  await expect
    .poll(async () => (await versions())[0])
    .toEqual({ task: "evolving", version: 1, deployed: false, liveRuns: 1 });
  await expect.poll(async () => (await app.probe(stranded.address, "inspect")).alarmInMs).toBeNull();

  await app.crash({ RELEASE: "both" });
  await app.request("GET", "/cdn-cgi/local/scheduled");
  await expect.poll(stranded.names).toEqual(["a", "b", "c"]);
});
