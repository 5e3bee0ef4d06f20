import { describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { seeded } from "../harness/seeded.ts";
import { userMessage } from "../harness/stock-client.ts";
import { suite } from "./suite.ts";

const app = sharedApp();

describe.each(["object", "consumer"])("in a run's %s", (place) => {
  test.each(Object.keys(suite))("%s", async (name) => {
    const run = await (await app.trigger(`suite-in-${place}`, { name })).finished();
    expect(run).toMatchObject({ error: null, runOn: place });
    expect(run.output).toEqual(suite[name].expected);
  });

  test("random programs agree with their earlier passes while their object keeps resetting", async () => {
    const seeds = Array.from({ length: 12 }, (_, seed) => seed);
    const resets = await Promise.all(
      seeds.map(async (seed) => {
        const random = seeded(seed);
        const crashes = Array.from({ length: 20 }, (_, write) => write % 5 === 4 && random() < 0.8);
        const run = await app.trigger(`random-in-${place}`, { seed, crashes });
        // Stands in for the watchdog, to save waiting for it.
        const ring = async () =>
          (await app.request("POST", "/test/probe", { body: { address: run.address, method: "ring", args: [] } }))
            .status;
        await expect
          .poll(async () => (await ring()) && (await run.read()).status, { timeout: 80_000 })
          .toMatch(/COMPLETED|FAILED|CRASHED/);

        const { output, error } = await run.read();
        expect(error, `seed ${seed}`).toBeNull();
        for (const pass of output.passes) expect(output.seen.slice(0, pass.length), `seed ${seed}`).toEqual(pass);
        for (const line of output.seen) expect(line).toMatch(/^(\d+): (woke|(result|failed) \1)$/);
        return (await app.probe(run.address, "inspect")).starts - 1;
      }),
    );
    expect(resets.reduce((sum, count) => sum + count)).toBeGreaterThan(10);
  });
});

describe("in a chat's object", () => {
  test.each(Object.keys(suite))("%s", async (name) => {
    const chat = await app.chat([["Done."]], { agent: "suite" });
    await chat.send({ messages: [userMessage("Go")], clientData: { name } });
    expect(JSON.parse(chat.prompts()[0][0].content)).toEqual(suite[name].expected);
  });
});
