import { afterEach, expect, test, vi } from "vitest";
import { Path } from "../../src/engine/path.ts";
import { decode, encode } from "../../src/engine/values.ts";
import { dice } from "../harness/dice.ts";
import { EDIT_NAMES, editableProgram, perform, randomEdit } from "./edits.ts";
import { MemoryHost } from "./memory-host.ts";

const CASES = Number(process.env.EDIT_CASES ?? 1500);
const FIRST = Number(process.env.EDIT_SEED ?? 0);

const RAN_AGAIN = "finished work ran again";
const FLIPPED = "a decided race flipped";
const MISDELIVERED = "an answer reached another question";

/** Tokens and approvals are answered after the time that each names, with what they were asked. */
function answer(host, { to, message, value }) {
  const shown = message.type === "approval" && decode(value);
  const [key, ms, result] = shown
    ? [message.key, shown.ms, { approved: true, reason: JSON.stringify(shown), shown }]
    : [message.watcher.key, Number(to.split("a").at(-1)), to.split("/")[1]];
  host.clock.after(ms, () => host.ledger.resolve(key, true, encode(result, "An answer"), {}));
}

/** Stops a random program at a random write, edits it, and goes on. If that holds it, rolls the edit back. */
async function trial(seed) {
  const random = dice(seed, "edits");
  const program = editableProgram(random);
  const [stopAt, when] = [random.below(30), random.pick(["before", "after"])];
  const host = new MemoryHost({
    hibernate: random.chance(0.3),
    crash: (_, number) => number === stopAt && when,
    onEffect: (effect) => answer(host, effect),
  });

  const violations = new Set();
  const started = new Map();
  const winners = new Map();
  const finished = new Set();
  let edit;
  // A replay may be told wrong things on its way to being held. It is a violation only if it acts on them.
  let misled = [];
  const act = () => {
    for (const violation of misled) violations.add(violation);
  };
  const outside = {
    hear: (question, given) => question === given || misled.push(MISDELIVERED),
    won: (race, winner) => (winners.get(race) ?? winner) === winner || edit?.changesRace || misled.push(FLIPPED),
    work(name, { ms, idempotencyKey, race, winner }) {
      if (!started.has(name)) act();
      if (finished.has(name)) violations.add(RAN_AGAIN);
      if (started.has(name) && started.get(name) !== idempotencyKey) violations.add("an idempotency key changed");
      started.set(name, idempotencyKey);
      if (race && !winners.has(race)) winners.set(race, winner);
      return host.clock.sleep(ms);
    },
  };
  const run = (code, options) => {
    const main = () => {
      misled = [];
      return perform(code, outside);
    };
    return host.run(main, options).then(
      (result) => {
        if (result !== "stopped") act();
        return result;
      },
      (error) => (error.type === "diverged" ? "held" : Promise.reject(error)),
    );
  };

  const first = await run(program, { once: true });
  if (first === "held") return { seed, violations: ["unchanged code was held"] };
  if (first !== "stopped") return undefined;
  await host.idle(random.pick([0, 0, 3e4, 3e5]));
  // A step has begun once its attempt is counted, even if the stop came before its body.
  const begun = new Set(started.keys());
  for (const { key, name, kind, state } of host.ledger.snapshot().entries) {
    if (name.startsWith("step ")) begun.add(name.slice("step ".length).replace(" ", "@"));
    const value = state === "succeeded" && /step|llm/.test(kind) && decode(host.ledger.read(key));
    if (value) finished.add(value.result?.content[0].text ?? value);
  }

  edit = randomEdit(program, random, begun);
  const before = host.ledger.snapshot().entries.length;
  const held = (await run(edit.program)) === "held";
  if (held && edit.harmless) violations.add("a harmless edit was held");
  const untouched = host.ledger.snapshot().entries.length === before;
  if (held && untouched && (await run(program)) === "held") violations.add("a rollback did not free it");
  return { seed, edit: edit.name, harmless: edit.harmless, held, violations: [...violations] };
}

/** A program that ends before its stop is no case. */
async function trials(count) {
  const results = [];
  for (let seed = FIRST; results.length < count; seed++) {
    const result = await trial(seed);
    if (result) results.push(result);
  }
  return results;
}

function report(results) {
  const tally = (list) => Object.entries(Object.groupBy(list, String)).map(([name, all]) => `${all.length} ${name}`);
  const count = (field) => results.filter((result) => result[field]).length;
  const violations = tally(results.flatMap((result) => result.violations)).join(", ") || "no violations";
  if (process.env.EDIT_CASES)
    console.log(`${results.length} cases, ${count("harmless")} harmless, ${count("held")} held: ${violations}`);
}

afterEach(() => vi.restoreAllMocks());

test("no edit changes what a program already did, and no harmless one holds it", {
  timeout: 60_000 + CASES * 50,
}, async () => {
  const results = await trials(CASES);
  report(results);
  const failures = results.flatMap(({ seed, edit, violations }) =>
    violations.map((what) => `seed ${seed}, ${edit}: ${what}`),
  );
  expect(failures.slice(0, 40)).toEqual([]);
  expect(new Set(results.map(({ edit }) => edit))).toEqual(new Set(EDIT_NAMES));
  expect(results.filter(({ held }) => held).length).toBeGreaterThan(CASES / 10);
});

test("with the check taken out, edits break each promise", { timeout: 60_000 + CASES * 50 }, async () => {
  vi.spyOn(Path.prototype, "judge").mockReturnValue(undefined);
  vi.spyOn(Path.prototype, "refused").mockReturnValue(false);
  const results = await trials(Math.min(CASES, 3000) / 2);
  report(results);
  expect(results.flatMap(({ violations }) => violations)).toEqual(
    expect.arrayContaining([RAN_AGAIN, FLIPPED, MISDELIVERED]),
  );
});
