import { StintError } from "../engine/stint-error.ts";
import { clock } from "../platform/clock.ts";
import { INCIDENT_TYPES } from "../traces/incidents.ts";
import { emailBinding } from "./channels/email.ts";
import type { ParsedChange, ParsedOptions } from "./resources.ts";
import type { Channel, Destination } from "./schema.ts";

const RETIRING_MS = 24 * 3_600_000;
const ADDRESS_FIELDS = ["url", "from", "to"] as const;

/** Only a webhook keeps `secret`. */
export function created(id: string, { type, ...settings }: ParsedOptions, secret: string): Destination {
  const missing = fieldsOf(type).find((field) => settings[field] === undefined);
  if (missing) throw new StintError("invalid_request", `A destination of type "${type}" needs "${missing}". Add it.`);
  const channel = (type === "webhook" ? { type, secret } : { type }) as Channel;
  const filter = { events: [...INCIDENT_TYPES], tasks: [], agents: [], tags: [] };
  return changed({ id, name: settings.name, enabled: true, filter, channel, createdAt: clock.now() }, settings);
}

export function changed(before: Destination, change: ParsedChange): Destination {
  const { type } = before.channel;
  const { name = before.name, enabled = before.enabled, url, from, to, ...filter } = change;
  const stray = ADDRESS_FIELDS.find((field) => change[field] !== undefined && !fieldsOf(type).includes(field));
  if (stray) {
    const message = `A destination of type "${type}" has no "${stray}". It takes: ${fieldsOf(type).join(", ")}.`;
    throw new StintError("invalid_request", message);
  }
  if (from || to || (type === "email" && change.enabled)) emailBinding();
  return {
    ...before,
    name,
    enabled,
    filter: { ...before.filter, ...given(filter) },
    channel: { ...before.channel, ...given({ url, from, to }) },
  };
}

export function rotated(before: Destination, secret: string): Destination {
  const { channel } = before;
  if (channel.type !== "webhook") {
    throw new StintError(
      "invalid_request",
      `Only a webhook has a secret. This destination is of type "${channel.type}".`,
    );
  }
  if (channel.secret === secret) return before;
  const retiring = { secret: channel.secret, until: clock.now() + RETIRING_MS };
  return { ...before, channel: { ...channel, secret, retiring } };
}

function fieldsOf(type: Channel["type"]): (typeof ADDRESS_FIELDS)[number][] {
  return type === "email" ? ["from", "to"] : ["url"];
}

function given(fields: object): object {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
}
