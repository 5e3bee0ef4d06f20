import { tasks } from "../tasks/definition.ts";
import { callGate } from "../tasks/protocol.ts";
import { readSlotKey } from "../tasks/slot-key.ts";
import type { LimitView } from "./limit.ts";
import type { StintGate } from "./object.ts";

// A run takes a slot from each of its task's queues in turn. So one gate alone cannot tell what runs and what waits.

const MAX_KEYS = 100;

/**
 * A queue's counts in runs rather than in slots. A run that has its slot but waits for a later queue is queued here, as
 * is one that has yet to get through an earlier queue.
 */
export async function queueCounts(name: string, viewOf: (name: string) => Promise<LimitView>) {
  const paths = tasks()
    .all()
    .map(({ queues }) => queues.map((queue) => queue.name));
  const through = (queue: string) => paths.filter((path) => path.includes(queue));
  const others = (pick: (path: string[]) => string[]) => [...new Set(through(name).flatMap(pick))];
  const earlier = others((path) => path.slice(0, path.indexOf(name)));
  const later = others((path) => path.slice(path.indexOf(name) + 1));

  const own = await viewOf(name);
  let { running, queued } = own;
  const keys = new Map(own.keys.map((line) => [line.key, { ...line }]));
  function move(key: string, change: { running: number; queued: number }) {
    const line = keys.get(key) ?? { key, running: 0, queued: 0 };
    keys.set(key, { key, running: Math.max(line.running + change.running, 0), queued: line.queued + change.queued });
  }

  for (const other of earlier.filter((other) => through(other).every((path) => path.includes(name)))) {
    const view = await viewOf(other);
    queued += view.queued;
    for (const line of view.keys) if (line.queued > 0) move(line.key, { running: 0, queued: line.queued });
  }
  for (const other of later) {
    if (own.running === 0 || (await viewOf(other)).queued === 0) continue;
    const holders = await callGate(`limit/${name}`, (gate: StintGate) => gate.holders());
    for (const key of await callGate(`limit/${other}`, (gate: StintGate) => gate.keysWaiting(holders))) {
      [running, queued] = [Math.max(running - 1, 0), queued + 1];
      move(key, { running: -1, queued: 1 });
    }
  }

  const pausedBy: string[] = [];
  for (const other of [...earlier, ...later])
    if (through(name).every((path) => path.includes(other)) && (await viewOf(other)).paused) pausedBy.push(other);
  const busiest = [...keys.values()].sort((a, b) => b.queued - a.queued || b.running - a.running);
  return {
    ...own,
    running,
    queued,
    keys: busiest.slice(0, MAX_KEYS).map((line) => ({ ...line, ...readSlotKey(line.key) })),
    pausedBy,
  };
}
