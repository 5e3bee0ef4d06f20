import type { Ledger } from "../engine/ledger.ts";
import type { Encoded } from "../engine/values.ts";
import type { JournalPage, Replay } from "./protocol.ts";
import type { RunState } from "./state.ts";

/** A page stops short of this, unless one value alone is larger. So it always fits in a call. */
const MAX_PAGE_BYTES = 4 * 1024 * 1024;

interface Journaled {
  ledger: Ledger;
  state: RunState;
  payload: Encoded;
}

export function replayOf({ ledger, state, payload }: Journaled): Replay {
  const snapshot = ledger.snapshot();
  const values = new Map<string, Encoded>();
  let room = MAX_PAGE_BYTES;
  for (const { key, size } of snapshot.entries) {
    if (size === 0 || size > room) continue;
    values.set(key, ledger.read(key));
    room -= size;
  }
  return { run: state, payload, snapshot, values };
}

/** With no `offset`, the first page. It has no entries if the payload leaves no room. */
export function journalPage(run: Journaled, offset: number | undefined, limit: number): JournalPage {
  const { ledger, state } = run;
  const { entries: all, ...snapshot } = ledger.snapshot();
  all.sort((a, b) => (a.key < b.key ? -1 : 1));
  const start = offset === undefined ? { state, payload: run.payload, snapshot } : undefined;
  const from = offset ?? 0;
  const entries: JournalPage["entries"] = [];
  let room = MAX_PAGE_BYTES - (start?.payload.length ?? 0);
  for (const entry of all.slice(from, from + limit)) {
    room -= entry.size;
    if (room < 0 && (start || entries.length > 0)) break;
    entries.push({ ...entry, value: entry.size > 0 ? ledger.read(entry.key) : undefined });
  }
  const next = from + entries.length;
  const revision = [state.generation ?? 0, state.revivals, all.length, ledger.cursor].join(".");
  return { revision, start, entries, next: next < all.length ? next : undefined };
}
