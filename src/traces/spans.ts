import { digest } from "../engine/ids.ts";
import type { Entry, LogLine } from "../engine/journal.ts";
import type { LedgerObserver } from "../engine/ledger.ts";
import { clock, iso } from "../platform/clock.ts";
import type { Address } from "../platform/owner.ts";
import type { Tracer } from "./tracer.ts";

/** Derived, so that a span which is reported twice is stored once. */
export function spanId(...parts: (string | number)[]): string {
  return digest(JSON.stringify(parts)).slice(0, 16);
}

export function entrySpanId(journalId: string, { key, attempt }: { key: string; attempt: number }): string {
  return spanId(journalId, key, attempt);
}

export function tracePath(address: Address, parentPath = ""): string {
  return `${parentPath}${spanId(address)}/`;
}

/** Turns a journal's changes into spans beneath `rootId`: one for each attempt, wait and log line. */
export function journalTracing(
  tracer: Tracer,
  { journalId, path, rootId }: { journalId: string; path: string; rootId: string },
): Pick<LedgerObserver, "span" | "log"> {
  return {
    span({ key, kind, name, attempts, startedAt, wakeAt, ref }: Entry, status, attributes) {
      // An approval's own record has its span.
      if (kind === "approval" || ((kind === "verdict" || kind === "stream") && status === "ok")) return;
      tracer.span({
        id: entrySpanId(journalId, { key, attempt: attempts }),
        path,
        parentId: rootId,
        kind: kind === "item" ? "subtask" : kind,
        name,
        status,
        startedAt,
        endedAt: status === "running" ? null : clock.now(),
        attributes: {
          key,
          ...(attempts > 0 && { attempt: attempts }),
          ...(wakeAt !== null && { until: iso(wakeAt) }),
          ...(ref !== null && { runId: ref }),
          ...attributes,
        },
      });
    },

    log({ id, within, at, message, attributes }: LogLine) {
      tracer.span({
        id: spanId(journalId, "log", id),
        path,
        parentId: within ? entrySpanId(journalId, within) : rootId,
        kind: "log",
        name: message,
        status: "ok",
        startedAt: at,
        endedAt: at,
        attributes,
      });
    },
  };
}
