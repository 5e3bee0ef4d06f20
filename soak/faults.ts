import { setTimeout as sleep } from "node:timers/promises";
import { trigger, untilEnded } from "./load/runs.ts";

/** Fewer than a model call's attempts. */
const MAX_FAILURES_OF_A_CALL = 3;

/**
 * Each kind has its share of a deck of 100 faults, what it could hit now, and how it strikes one of those.
 * A strike counts unless it resolves to false.
 */
export const KINDS = {
  /** Only a deployment's first fault. Every kind of older work has had time to begin. */
  upgrade: {
    share: 0,
    targets: (soak) => (soak.ledger.calls.size >= 60 ? openCalls(soak) : []),
    strike({ system }) {
      system.deploy(1);
      return system.crash();
    },
  },

  SIGKILL: { share: 4, targets: openCalls, strike: ({ system }) => system.crash() },

  "swap of code": {
    share: 2,
    targets: openCalls,
    strike({ system }) {
      system.deploy(3 - system.release);
      return system.crash();
    },
  },

  "object reset": {
    share: 42,
    targets: (soak) => [...openCalls(soak), ...soak.system.requests],
    async strike({ system, outside }, target, dice) {
      const resetting = system.reset(dice.pick([target.address, target.address, ...(target.near ?? [])]));
      // A reset takes time to arrive. Half race the answer, and may hit the commit. If it has left, they do not count.
      if (dice.chance(0.5)) outside.holds.set(target, Promise.all([outside.holds.get(target), resetting]));
      return (await resetting) && target.receipt !== undefined && !target.answered;
    },
  },

  "trace store killed": {
    share: 2,
    targets: (soak) => (soak.system.sqld?.up === false ? [] : openCalls(soak)),
    strike: (soak, _, dice) => (soak.system.sqld ? killSqld : resetEmbeddedStore)(soak, dice),
  },

  "socket dropped": {
    share: 16,
    targets: ({ people }) => [...people].filter((person) => person.streaming),
    strike: (_, person) => person.line.cut(),
  },

  "model failed": {
    share: 12,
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
    share: 8,
    targets: (soak) => modelCalls(soak).filter(({ stalled }) => !stalled),
    strike({ outside }, call, dice) {
      call.stalled = true;
      // Some outlast the watchdog, which must not take a slow call for a dead one.
      outside.holds.set(call, sleep(500 + dice.below(5000)));
    },
  },

  /** For good, so only the fallback can answer that chat. */
  "provider down": {
    share: 4,
    targets: (soak) => modelCalls(soak).filter(({ primary }) => primary),
    strike({ outside }, call) {
      outside.down.add(call.address);
      outside.failers.get(call)(503);
    },
  },

  /** For good, as when the signatures of its reasoning have expired. */
  "history refused": {
    share: 6,
    targets: (soak) => modelCalls(soak).filter(({ refusable }) => refusable),
    strike({ outside }, call) {
      outside.expired.add(call.address);
      outside.failers.get(call)(400);
    },
  },

  "runner killed": { share: 2, targets: runnerCalls, strike: ({ runners }, { machine }) => runners.kill(machine) },

  /** Neither end is told. Some cuts outlast a lease, so that the step goes on beside its replacement. */
  "runner cut off": {
    share: 2,
    targets: runnerCalls,
    strike(soak, { machine, receipt }, dice) {
      soak.meanwhile(`cut${receipt}`, () => soak.runners.cutOff(machine, dice.pick([1000, 4000, 25_000])));
    },
  },
};

export const FAULT_KINDS = Object.keys(KINDS);

/** It stays down until a whole run has come and gone. If work waited for the store, that would be never. */
async function killSqld(soak, dice) {
  await soak.system.sqld.kill();
  soak.meanwhile(`outage${soak.ledger.calls.size}`, async (scope) => {
    await untilEnded(soak, await trigger(soak, "leaf", { scope }));
    await soak.system.pause(dice.below(1500));
    await soak.system.sqld.start();
  });
}

/** An object is back at once, so it is reset several times, for a chance of hitting a write. */
async function resetEmbeddedStore({ system }, dice) {
  for (let resets = 0; resets < 5; resets++) {
    await system.reset("traces:traces");
    await system.pause(dice.below(100));
  }
}

export function openCalls({ ledger }) {
  return [...ledger.open];
}

function modelCalls(soak) {
  return openCalls(soak).filter(({ kind }) => kind === "llm");
}

function runnerCalls(soak) {
  return openCalls(soak).filter(({ machine }) => machine && !soak.runners.machines.get(machine).down);
}
