import type { Attributes } from "../engine/journal.ts";
import { clock } from "../platform/clock.ts";
import type { Host } from "../platform/host.ts";
import { spanId } from "../traces/spans.ts";
import type { Tracer } from "../traces/tracer.ts";
import { summarize } from "./resources.ts";
import { asOwner, type RunState, statusOf } from "./state.ts";

export function runSpanId(runId: string): string {
  return spanId(runId);
}

/** A run's stored state, and its copy in the trace store. */
export class RunRecord {
  #state: RunState;
  #traced: string | undefined;

  constructor(
    private readonly host: Host,
    private readonly tracer: Tracer,
    state: RunState,
    private readonly dueAt: () => number | null,
  ) {
    this.#state = state;
  }

  get state(): RunState {
    return this.#state;
  }

  update(change: Partial<RunState>): void {
    this.#state = { ...this.#state, ...change };
    this.host.last(this.#save);
  }

  /** The run's own span. It is recorded when the run is created and again when it ends. */
  span(attributes: Attributes): void {
    const { runId, task, parent, phase, place, attempt, deployment, createdAt, finishedAt } = this.#state;
    const final = { COMPLETED: "ok", CANCELED: "canceled", FAILED: "error", CRASHED: "error" } as const;
    this.tracer.span({
      id: runSpanId(runId),
      path: asOwner(this.#state).path,
      parentId: parent?.spanId ?? null,
      kind: "run",
      name: task,
      status: phase.is === "done" ? final[phase.status] : "running",
      startedAt: createdAt,
      endedAt: finishedAt,
      attributes: { runId, runOn: place, attempt, deployment, ...attributes },
    });
  }

  readonly #save = (): void => {
    const status = statusOf(this.#state);
    // Renewing a lease or a hint is not news.
    if (status !== this.#traced || status === "WAITING") {
      this.#traced = status;
      this.#state = { ...this.#state, revision: this.#state.revision + 1 };
      this.#project();
    }
    this.host.storage.writeJson("run", this.#state);
  };

  #project(): void {
    const { revision, task, createdAt, startedAt, finishedAt } = this.#state;
    const due = this.dueAt();
    const dueAt = due === null ? null : Math.max(due, clock.now());
    const row = { ...summarize(this.#state), revision, task, createdAt, startedAt, finishedAt, dueAt };
    this.tracer.record({ table: "runs", row });
  }
}
