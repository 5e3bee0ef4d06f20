import * as z from "zod";
import type { AppendOptions } from "../chat/api.ts";
import { type Duration, toMilliseconds } from "../engine/duration.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { duration } from "../platform/http.ts";
import { checkSettings, ID } from "../platform/input.ts";
import { definitions } from "../tasks/definition.ts";
import { resolveOptions, type TriggerOptions, triggerOptionsSchema } from "../tasks/options.ts";
import {
  type CancelSubscription,
  type EventDefinition,
  type EventKey,
  type MessageSubscription,
  type SubscriptionDefinition,
  subscriptionDefinitions,
  type TriggerSubscription,
} from "./definition.ts";

const MAX_BATCH_SIZE = 1000;

/** What an event sets off. List it in `events({ subscriptions })`. */
export interface Subscription {
  readonly event: string;
  readonly id: string;
}

export interface SubscriptionOptions<Data> {
  /** Names it in the record of each event. By default its kind and task, such as "trigger:send-receipt". */
  id?: string;
  /** Only events for which this is true count. */
  filter?(data: Data): boolean;
}

type From<Data, Value> = Value | ((data: Data) => Value);
type Passed = Omit<TriggerOptions, "tenant" | "debounce" | "idempotencyKeyScope">;

/** Each trigger option may be a function of the event's data. */
export type TriggerOn<Data> = SubscriptionOptions<Data> & { [Name in keyof Passed]?: From<Data, Passed[Name]> } & {
  /** Its key is the event's, unless you give one. */
  debounce?: From<Data, Omit<NonNullable<TriggerOptions["debounce"]>, "key"> & { key?: From<Data, string> }>;
};

export interface BatchOptions<Data> {
  /** The run starts once this many events have gathered, at most 1,000. */
  size: number;
  /** Or this long after the first of them. */
  within: Duration;
  /** Gathers the events of each key apart. Tenants, subjects and concurrency keys are always apart. */
  key?(data: Data): EventKey;
}

export interface CancelOptions<Data, Payload> extends SubscriptionOptions<Data> {
  /** A run's key, from its payload. An event with that key cancels it. With none, nothing does. */
  key(payload: Payload): EventKey | null | undefined;
}

export type ChatMessage = Omit<AppendOptions, "id" | "tenant"> & { chatId: string };

type Callback = (data: unknown) => never;

const callback = () => z.custom<Callback>((given) => typeof given === "function", "Expected a function");
const common = () => ({ id: z.string().regex(ID).optional(), filter: callback().optional() });

function valueFor<Value>(option: From<unknown, Value>, data: unknown): Value {
  return typeof option === "function" ? (option as (data: unknown) => Value)(data) : option;
}

export function triggerOn(event: EventDefinition, task: object, given: object = {}): Subscription {
  const what = `${event.id}.trigger()`;
  const { tenant, idempotencyKeyScope, debounce: fixed, ...passed } = triggerOptionsSchema.unwrap().shape;
  const key = z.union([z.string().min(1), callback()]).optional();
  const debounceSchema = fixed.unwrap().extend({ key });
  const schema = z.strictObject({
    ...Object.fromEntries(Object.entries(passed).map(([name, option]) => [name, option.or(callback()).optional()])),
    ...common(),
    debounce: debounceSchema.or(callback()).optional(),
    payload: callback().optional(),
    batch: z
      .strictObject({ size: z.int().min(1).max(MAX_BATCH_SIZE), within: duration, key: callback().optional() })
      .optional(),
  });
  const { id, filter, payload, batch, debounce, ...others } = checkSettings(`An option of ${what}`, schema, given);
  if (batch && (debounce || "idempotencyKey" in others)) {
    const message = `${what}: batch decides which events share a run. Leave out debounce and idempotencyKey.`;
    throw new StintError("invalid_definition", message);
  }

  // A fixed option that is wrong fails the deploy, rather than each event.
  const fixedOptions = Object.fromEntries(Object.entries(others).filter(([, option]) => typeof option !== "function"));
  const fixedPause = typeof debounce === "object" ? { ...debounce, key: "any" } : undefined;
  resolveOptions({ ...fixedOptions, debounce: fixedPause }, { task: "", now: clock.now() });

  const options: TriggerSubscription["options"] = (data, eventKey) => {
    const pause = valueFor(debounce, data);
    return {
      ...Object.fromEntries(Object.entries(others).map(([name, option]) => [name, valueFor(option, data)])),
      debounce: pause && { ...pause, key: valueFor(pause.key, data) ?? `${event.id} ${eventKey ?? ""}` },
    };
  };
  const taskId = idOfTask(what, task);
  return define<TriggerSubscription>({
    kind: "trigger",
    id: id ?? `trigger:${taskId}`,
    event: event.id,
    task: taskId,
    filter,
    payload: payload ?? ((data) => data),
    options,
    batch: batch && { size: batch.size, withinMs: toMilliseconds(batch.within), key: batch.key },
  });
}

export function cancelOn(event: EventDefinition, task: object, given: object): Subscription {
  const what = `${event.id}.cancel()`;
  const schema = z.strictObject({ ...common(), key: callback() });
  const { id, filter, key } = checkSettings(`An option of ${what}`, schema, given ?? {});
  if (!event.key) {
    const message = `Event ${quote(event.id)} has no key to cancel runs by. Give it one: key: (data) => data.id.`;
    throw new StintError("invalid_definition", message);
  }
  const taskId = idOfTask(what, task);
  return define<CancelSubscription>({
    kind: "cancel",
    id: id ?? `cancel:${taskId}`,
    event: event.id,
    task: taskId,
    filter,
    key,
  });
}

export function messageOn(event: EventDefinition, toMessage: unknown, given: object = {}): Subscription {
  const what = `${event.id}.message()`;
  const message = checkSettings(`The first argument of ${what}`, callback(), toMessage);
  const { id = "message", filter } = checkSettings(`An option of ${what}`, z.strictObject(common()), given);
  return define<MessageSubscription>({ kind: "message", id, event: event.id, filter, message });
}

function idOfTask(what: string, task: object): string {
  const definition = definitions.get(task);
  if (definition) return definition.id;
  throw new StintError("invalid_definition", `${what} takes what task() returns.`);
}

function define<Definition extends SubscriptionDefinition>(definition: Definition): Subscription {
  const subscription = { event: definition.event, id: definition.id };
  subscriptionDefinitions.set(subscription, definition);
  return subscription;
}
