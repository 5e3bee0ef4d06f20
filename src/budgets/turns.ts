import { bareName } from "../ai/model-names.ts";
import { digest, randomId } from "../engine/ids.ts";
import { Postponed, quote } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { isWatched } from "../platform/context.ts";
import { type Priced, providerName } from "./cost.ts";
import { limiterOf, type Ticket } from "./limiter.ts";
import { settings } from "./options.ts";
import type { ModelRequest, Outcome } from "./reserve.ts";

/** A step is woken when its turn comes. This is in case it is not. */
const LOOK_AGAIN_MS = 5 * 60_000;
/** For a call inside a step, which has to wait where it is. */
const POLL_MS = 1000;

function limitName(model: Priced): string | undefined {
  const names = [model.modelId, bareName(model.modelId)].flatMap((name) => [`${providerName(model)}:${name}`, name]);
  return names.map((name) => name.toLowerCase()).find((name) => Object.hasOwn(settings().models, name));
}

/** Resolves once the model's rate limit, if it has one, lets the request start. */
export async function takeTurn({ context, model, tokens, attempt, isStep, signal }: ModelRequest) {
  const name = limitName(model);
  if (name === undefined) return undefined;

  const limiter = limiterOf(name);
  const id = randomId("call");
  const step = isStep ? attempt : undefined;
  const ticket: Ticket = {
    id,
    place: step ? `${step.journalId}/${step.key}` : id,
    // A tenant's chats do not wait behind its own batch.
    line: digest(JSON.stringify([context.auth.tenant, isWatched(context)])),
    tokens: tokens.input + tokens.output,
    step,
  };
  while (!(await limiter.take(ticket))) {
    const message = `The call is waiting for its turn at the model ${quote(model.modelId)}.`;
    if (step) throw new Postponed("limit_exceeded", message, clock.now() + LOOK_AGAIN_MS);
    await new Promise<void>((resolve) => clock.after(POLL_MS, resolve));
    if (signal?.aborted) await limiter.leave(id);
    signal?.throwIfAborted();
  }

  return {
    async settle(outcome: Outcome): Promise<void> {
      if (outcome === "unsent") return limiter.leave(id);
      if (outcome === "unknown" || !settings().models[name]?.tokensPerMinute) return;
      const { input = Number.NaN, output = Number.NaN } =
        outcome === "refused" ? { input: 0, output: 0 } : (outcome.tokens ?? {});
      if (Number.isFinite(input + output)) await limiter.correct(id, input + output);
    },
  };
}
