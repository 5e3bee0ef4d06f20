import { randomId } from "../engine/ids.ts";
import { clock, earliest } from "../platform/clock.ts";
import { type Digest, type Digests, merge, sizeOf, TOPICS, type Topic } from "./digest.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** The pause after each message of a storm. The last repeats. What needs a person never waits long. */
const PAUSES_MS: Record<Topic, number[]> = {
  outcomes: [10_000, MINUTE, 5 * MINUTE],
  approvals: [10_000, MINUTE, 5 * MINUTE],
  failures: [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR],
};
/** A storm is over when nothing has come for this long after a pause. */
const CALM_MS = 15 * MINUTE;
const RETRIES_MS = [5000, 30_000, 2 * MINUTE, 10 * MINUTE, 30 * MINUTE, HOUR];
const MAX_RETRY_AFTER_MS = 24 * HOUR;
const GIVE_UP_MS = 72 * HOUR;

/** Once made it never changes, so a receiver that drops a repeated id loses nothing. */
export interface Message {
  id: string;
  /** Null in a test. */
  digest: Digest | null;
  createdAt: number;
}

export interface Failure {
  error: string;
  /** The receiver wants nothing more, ever. */
  gone?: boolean;
  /** The receiver is overloaded, and wants nothing for at least this long. */
  slowDownMs?: number;
}

/** One topic's traffic. However long a storm or an outage lasts, it holds one message and one digest. */
interface TopicBuffer {
  sending?: { message: Message & { digest: Digest }; tries: number; dueAt: number; resumedAt?: number };
  gathering?: Digest;
  /** How many messages this storm has made. */
  messages: number;
  pausedUntil: number;
}

/** What one destination has yet to be sent, and how sending has gone. */
export interface Backlog {
  lines: Record<Topic, TopicBuffer>;
  /** While the destination is paused, everything is kept and nothing is due. */
  paused?: boolean;
  throttledUntil: number;
  lastSuccessAt: number | null;
  lastError: { at: number; message: string } | null;
  dropped: number;
}

export function emptyBacklog(): Backlog {
  const lines = Object.fromEntries(TOPICS.map((topic) => [topic, { messages: 0, pausedUntil: 0 }]));
  return { lines: lines as Backlog["lines"], throttledUntil: 0, lastSuccessAt: null, lastError: null, dropped: 0 };
}

export function gather({ lines }: Backlog, digests: Digests): void {
  for (const topic of TOPICS) {
    const [buffer, digest] = [lines[topic], digests[topic]];
    if (!digest) continue;
    if (!buffer.gathering && clock.now() > buffer.pausedUntil + CALM_MS) buffer.messages = 0;
    buffer.gathering = merge(buffer.gathering, digest);
  }
}

export function dueAt(backlog: Backlog, topics: readonly Topic[] = TOPICS): number | null {
  const lines = topics.map((topic) => backlog.lines[topic]);
  const due = earliest(...lines.map((buffer) => buffer.sending?.dueAt ?? (buffer.gathering && buffer.pausedUntil)));
  return due === null || backlog.paused ? null : Math.max(due, backlog.throttledUntil);
}

export function dueTopic(backlog: Backlog): Topic | undefined {
  return TOPICS.find((topic) => (dueAt(backlog, [topic]) ?? Number.POSITIVE_INFINITY) <= clock.now());
}

/** The message that a due topic is retrying, or a new one of all that it has gathered. */
export function nextMessage({ lines }: Backlog, topic: Topic): Message {
  const buffer = lines[topic];
  if (!buffer.sending) {
    const now = clock.now();
    const message = { id: randomId("msg"), digest: buffer.gathering as Digest, createdAt: now };
    buffer.sending = { message, tries: 0, dueAt: now };
    buffer.gathering = undefined;
    buffer.pausedUntil = now + nth(PAUSES_MS[topic], buffer.messages++);
  }
  return buffer.sending.message;
}

export function conclude(backlog: Backlog, message: Message, failure: Failure | null): void {
  const now = clock.now();
  // A test has no buffer, nor has a message that was dropped while on its way.
  const buffer = Object.values(backlog.lines).find(({ sending }) => sending?.message.id === message.id);
  if (!failure) {
    if (buffer) buffer.sending = undefined;
    backlog.lastSuccessAt = now;
    retryNow(backlog);
    return;
  }
  backlog.lastError = { at: now, message: failure.error };
  if (!buffer?.sending) return;

  const backoff = Math.round(nth(RETRIES_MS, buffer.sending.tries++) * (1 - 0.2 * clock.random()));
  buffer.sending.dueAt = now + Math.max(backoff, Math.min(failure.slowDownMs ?? 0, MAX_RETRY_AFTER_MS));
  if (failure.slowDownMs !== undefined) backlog.throttledUntil = buffer.sending.dueAt;
  if (now - (buffer.sending.resumedAt ?? message.createdAt) < GIVE_UP_MS) return;
  backlog.dropped += sizeOf(buffer.sending.message.digest);
  buffer.sending = undefined;
}

/** For when there is reason to think that the destination works again. */
export function retryNow(backlog: Backlog): void {
  backlog.throttledUntil = 0;
  for (const { sending } of Object.values(backlog.lines)) if (sending) sending.dueAt = clock.now();
}

/** What was held goes as soon as the pause ends, and has its three days of retries from then. */
export function setPaused(backlog: Backlog, paused: boolean): void {
  if (backlog.paused && !paused) {
    for (const buffer of Object.values(backlog.lines)) {
      buffer.pausedUntil = Math.min(buffer.pausedUntil, clock.now());
      if (buffer.sending) Object.assign(buffer.sending, { tries: 0, resumedAt: clock.now() });
    }
  }
  backlog.paused = paused;
}

/** For a message that was not tried after all. It has not failed. */
export function postpone({ lines }: Backlog, topic: Topic): void {
  const { sending } = lines[topic];
  if (sending) sending.dueAt = clock.now() + nth(RETRIES_MS, sending.tries++);
}

export function waiting({ lines }: Backlog): number {
  return Object.values(lines).reduce(
    (sum, buffer) => sum + sizeOf(buffer.sending?.message.digest) + sizeOf(buffer.gathering),
    0,
  );
}

function nth(steps: number[], index: number): number {
  return steps[Math.min(index, steps.length - 1)] as number;
}
