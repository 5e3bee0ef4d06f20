import type { Entry } from "../engine/journal.ts";
import type { LedgerObserver } from "../engine/ledger.ts";
import { clock, iso } from "../platform/clock.ts";
import type { Auth, TraceContext } from "../platform/context.ts";
import type { Span } from "./events.ts";
import { entrySpanId, spanId } from "./paths.ts";
import type { Tracer } from "./tracer.ts";

/** Turns a journal's changes into spans beneath `rootId`: one for each attempt, wait and note. */
export function journalTracing(
  tracer: Tracer,
  { journalId, site, auth, rootId }: { journalId: string; site: TraceContext; auth: Auth; rootId: string },
): Pick<LedgerObserver, "span" | "note" | "position"> {
  const noteId = (id: string) => spanId(journalId, "note", id);
  const trace = (span: Span) => {
    if (span.kind === "llm") tracer.modelSpan(site, auth, span);
    // A line that is said again keeps its first time.
    else tracer.span(site, span, span.kind === "log" ? 0 : span.startedAt);
  };
  return {
    position: () => tracer.position(),

    span({ key, kind, name, within, position, attempts, startedAt, wakeAt, ref, marks }: Entry, status, attributes) {
      // An approval's own record has its span.
      if (kind === "approval" || ((kind === "verdict" || kind === "stream") && status === "ok")) return;
      trace({
        id: entrySpanId(journalId, { key, attempt: attempts }),
        parentId: within ? noteId(within) : rootId,
        kind: kind === "item" ? "subtask" : kind,
        // An attempt at a model call may have gone to a fallback.
        name: kind === "llm" ? String(attributes["gen_ai.request.model"] ?? marks?.alias ?? name) : name,
        status,
        position,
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

    note({ id, step, within, ...note }) {
      const { kind, status, startedAt, attributes } = note;
      const name = kind === "llm" ? String(attributes["gen_ai.request.model"] ?? note.name) : note.name;
      if (kind === "llm" && status === "running") return; // its span comes when it ends, which saves a row
      const parentId = within ? noteId(within) : step ? entrySpanId(journalId, step) : rootId;
      const endedAt = status === "running" ? null : kind === "log" ? startedAt : clock.now();
      trace({ ...note, name, id: noteId(id), parentId, endedAt });
    },
  };
}
