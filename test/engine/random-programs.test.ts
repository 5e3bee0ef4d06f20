import { describe, expect, test } from "vitest";
import { deriveId } from "../../src/engine/ids.ts";
import { isSettled } from "../../src/engine/journal.ts";
import { seeded } from "../harness/seeded.ts";
import { MemoryHost } from "./memory-host.ts";
import { interpret, randomProgram } from "./programs.ts";

/**
 * Runs a program against a world in which each piece of work ends at a time fixed when it first began. An attempt
 * that a crash cut off therefore ends when it would have, and the crash alone cannot change who wins a race.
 */
async function run(program, options) {
  const host = new MemoryHost(options);
  const { clock } = host;
  const rounds = new Map();
  const reruns = [];
  const passes = [];
  const work = async (node, label, idempotencyKey) => {
    const entry = host.ledger.snapshot().entries.find(({ key }) => deriveId("step", "memory", key) === idempotencyKey);
    if (isSettled(entry)) reruns.push(entry.key);
    const name = `${node.id} ${label}`;
    let round = rounds.get(name);
    if (!round || round.endsAt < clock.time) round = { number: (round?.number ?? 0) + 1, endsAt: clock.time + node.ms };
    rounds.set(name, round);
    await clock.sleep(round.endsAt - clock.time);
    return round.number;
  };
  const outcome = await host.run(() => {
    passes.push([]);
    return interpret(program, work, passes.at(-1));
  });
  return { outcome, reruns, passes, writes: host.writes };
}

const SHARE = process.env.ALL_SEEDS ? 1 : 0.1;

describe.each([
  { kind: "steps, races, waits and failures", seeds: 300 * SHARE, models: false },
  { kind: "concurrent generateText and streamText too", seeds: 30 * SHARE, models: true },
])("random programs of $kind", ({ seeds, models }) => {
  const programs = Array.from({ length: seeds }, (_, seed) => [
    seed,
    randomProgram(seed, { scale: 1e7 * (models ? 0.05 : 1), models }),
  ]);

  test("a crash before or after any write changes nothing, and repeats nothing that had committed", async () => {
    let crashes = 0;
    for (const [seed, program] of programs) {
      const clean = await run(program, {});
      for (let at = 0; at < clean.writes; at++) {
        for (const when of ["before", "after"]) {
          const crashed = await run(program, { crash: (_, number) => number === at && when, hibernate: at % 2 === 0 });
          expect(crashed.outcome, `seed ${seed}, crash ${when} write ${at}`).toEqual(clean.outcome);
          expect(crashed.reruns).toEqual([]);
          crashes++;
        }
      }
    }
    expect(crashes).toBeGreaterThan(seeds * 10);
  });

  test("with downtime and a slow journal, every pass sees what the passes before it saw", async () => {
    for (const [seed, program] of programs) {
      const random = seeded(seed);
      let calm = 0; // keeps the crashes within the interruption budget
      const crash = (write) => {
        if (write.op === "settle") calm++;
        if (calm < 2 || random() > 0.4) return false;
        calm = 0;
        return random() < 0.5 ? "before" : "after";
      };
      const { outcome, passes, reruns } = await run(program, { crash, downtime: 3e5, latency: 1e4, hibernate: true });
      for (const pass of passes) expect(outcome.seen.slice(0, pass.length), `seed ${seed}`).toEqual(pass);
      for (const line of outcome.seen) expect(line).toMatch(/^(\d+): (woke|(said result|result|failed) \1)$/);
      expect(reruns).toEqual([]);
    }
  });
});
