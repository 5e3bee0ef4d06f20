import { NonRetryableError, step } from "../../src/index.ts";

/** An outside world that writes down what is done to it. Whatever is named in `broken` fails. */
export function shop(...broken) {
  const calls = [];
  const world = {
    broken: new Set(broken),
    calls,
    names: () => calls.map(({ name }) => name),
    keys: (name) => calls.filter((call) => call.name === name).map(({ idempotencyKey }) => idempotencyKey),
    call(name, { idempotencyKey }, given = undefined) {
      calls.push({ name, idempotencyKey, given });
      if (world.broken.has(name)) throw new NonRetryableError(`${name} is down.`);
      return `${name} ${world.keys(name).length}`;
    },
    step: (name, options = {}) => step(name, (context) => world.call(name, context), options),
    undoable: (name, options = {}) =>
      world.step(name, { ...options, undo: (result, context) => world.call(`undo ${name}`, context, result) }),
  };
  return world;
}
