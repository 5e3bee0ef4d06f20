import { setTimeout as sleep } from "node:timers/promises";
import { trigger, untilEnded } from "./load/runs.ts";

const LONGEST_GAP_MS = 600;
/** Fewer than a model call's attempts. */
const MAX_FAILURES_OF_A_CALL = 3;

/**
 * Each kind has its share of every 25 faults, what it could hit now, and how it strikes one of those.
 * A strike counts unless it resolves to false.
 */
const KINDS = {
  SIGKILL: { share: 3, targets: openCalls, strike: ({ system }) => system.crash() },

  "swap of code": {
    share: 1,
    targets: openCalls,
    strike({ system }) {
      system.deploy(3 - system.release);
      return system.crash();
    },
  },

  "object reset": {
    share: 9,
    targets: (soak) => [...openCalls(soak), ...soak.system.requests],
    async strike({ system, outside }, target, dice) {
      const resetting = system.reset(dice.pick([target.address, target.address, ...(target.near ?? [])]));
      // A reset takes time to arrive. Half race the answer, and may hit the commit. If it has left, they do not count.
      if (dice.chance(0.5)) outside.holds.set(target, Promise.all([outside.holds.get(target), resetting]));
      return (await resetting) && target.receipt !== undefined && !target.answered;
    },
  },

  "sqld killed": {
    share: 1,
    targets: openCalls,
    async strike(soak, _, dice) {
      await soak.outage;
      if (openCalls(soak).length === 0) return false;
      await soak.system.sqld.kill();
      // It stays down until a whole run has come and gone. If work waited for the store, that would be never.
      soak.outage = soak.watch(`outage${soak.ledger.calls.size}`, async (scope) => {
        await untilEnded(soak, await trigger(soak, "leaf", { scope }));
        await soak.system.pause(dice.below(1500));
        await soak.system.sqld.start();
      });
    },
  },

  "socket dropped": {
    share: 5,
    targets: ({ people }) => [...people].filter((person) => person.streaming),
    strike: (_, person) => person.line.cut(),
  },

  "model failed": {
    share: 3,
    targets: (soak) =>
      modelCalls(soak).filter(
        ({ key }) => soak.ledger.of(key).filter(({ failed }) => failed).length < MAX_FAILURES_OF_A_CALL,
      ),
    strike({ outside }, call) {
      call.failed = true;
      outside.failers.get(call)();
    },
  },

  "model stalled": {
    share: 3,
    targets: (soak) => modelCalls(soak).filter(({ stalled }) => !stalled),
    strike({ outside }, call, dice) {
      call.stalled = true;
      // Some outlast the watchdog, which must not take a slow call for a dead one.
      outside.holds.set(call, sleep(500 + dice.below(5000)));
    },
  },
};

export const FAULT_KINDS = Object.keys(KINDS);

function openCalls({ ledger }) {
  return [...ledger.open];
}

function modelCalls(soak) {
  return openCalls(soak).filter(({ kind }) => kind === "llm");
}

/** Shuffled decks of 25, each with one of every kind on top, so that a short run has them all. */
export function* deal(dice) {
  const rest = FAULT_KINDS.flatMap((kind) => Array(KINDS[kind].share - 1).fill(kind));
  for (;;) yield* [...dice.shuffle(FAULT_KINDS), ...dice.shuffle(rest)];
}

/** Strikes at a random moment, and again until one has landed on work in flight. Resolves to false if there is none. */
export async function inflict(soak, kind, dice) {
  const { targets, strike } = KINDS[kind];
  const { system, ledger } = soak;
  for (;;) {
    await system.pause(dice.below(LONGEST_GAP_MS));
    for (const since = Date.now(); targets(soak).length === 0; await system.pause(25))
      if (Date.now() - since > soak.patienceMs) return false;
    const target = dice.pick(targets(soak));
    ledger.note(`FAULT ${kind}, during ${target.key ?? target.address}`);
    const landed = (await strike(soak, target, dice)) !== false;
    ledger.count(landed ? kind : "faults not counted");
    if (landed) return true;
  }
}
