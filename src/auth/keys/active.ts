import { StintError } from "../../engine/stint-error.ts";
import { clock } from "../../platform/clock.ts";
import { isExpired, type Principal } from "../../platform/principal.ts";
import { settingsPart } from "../../platform/settings.ts";
import type { ActiveCredentials, Keyring, LiveKey } from "./keyring.ts";

const FRESH_MS = 5000;
/** However many unknown keys arrive, an isolate asks the keyring no more often than this. */
const GAP_MS = 250;
const POLL_MS = 10;
const MAX_POLLS = 1000;

export const keyring = settingsPart<Keyring>("keys");

/** This isolate's copy. It is of the whole list, so that an unknown key adds nothing to it. */
let held: { active: ActiveCredentials; askedAt: number } | undefined;
let nextAskAt = 0;
let changes = 0;

/** A list that was asked for at `time` or later. Requests share no promise: it would die with the one that made it. */
async function activeSince(time: number): Promise<ActiveCredentials> {
  for (let polls = 0; ; polls++) {
    if (held && held.askedAt >= time) return held.active;
    if (Date.now() >= nextAskAt) break;
    if (polls === MAX_POLLS) throw new StintError("unavailable", "Keys cannot be checked just now. Try again shortly.");
    await new Promise<void>((resolve) => clock.after(POLL_MS, resolve));
  }
  nextAskAt = Date.now() + GAP_MS;
  const [askedAt, known, seen] = [clock.now(), held?.active, changes];
  const active = (await keyring.roster(known?.revision)) ?? (known as ActiveCredentials);
  if (seen === changes && (!held || held.askedAt <= askedAt)) held = { active, askedAt };
  return active;
}

/** What a recent list lacks may be newer than it, so that is looked for again. */
async function look<Found>(find: (active: ActiveCredentials) => Found): Promise<Found> {
  const now = clock.now();
  return find(await activeSince(now - FRESH_MS)) || find(await activeSince(now));
}

/** Makes a change to the keyring, which this isolate then sees at once. */
export async function changing<T>(change: Promise<T>): Promise<T> {
  const result = await change;
  changes++;
  held = undefined;
  nextAskAt = 0;
  return result;
}

export function liveKey(field: "id" | "hash", value: string): Promise<LiveKey | undefined> {
  const isLive = ({ expiresAt }: LiveKey) => expiresAt === null || expiresAt > clock.now();
  return look(({ keys }) => keys.find((key) => key[field] === value && isLive(key)));
}

export function isRevocable({ keyId, sessionId }: Principal): boolean {
  return keyId !== undefined || sessionId !== undefined;
}

/** Whether access that was granted earlier still holds. */
export async function stands(principal: Principal): Promise<boolean> {
  const { keyId, sessionId } = principal;
  if (isExpired(principal) || (keyId !== undefined && !(await liveKey("id", keyId)))) return false;
  return sessionId === undefined || look(({ sessions }) => sessions.includes(sessionId));
}
