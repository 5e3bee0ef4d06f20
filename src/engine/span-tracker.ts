import type { Note, SpanStatus } from "./journal.ts";

/** Past this, a note is still traced, but not closed if it is cut off. Each change stores them all. */
const MAX_OPEN = 200;

export type PlacedNote = Note & { position: number };

/** Takes notes in. It remembers those that have begun, since they may end in a later execution, or never. */
export class SpanTracker {
  constructor(
    public open: PlacedNote[],
    private readonly observer: { position(): number; note(note: PlacedNote): void },
  ) {}

  write(note: Note): void {
    const begun = this.open.find(({ id }) => id === note.id);
    const placed = { ...note, position: begun?.position ?? this.observer.position() };
    if (begun) {
      placed.startedAt = begun.startedAt;
      if (note.status !== "running") this.open = this.open.filter((other) => other !== begun);
    } else if (note.status === "running" && this.open.length < MAX_OPEN) {
      this.open = [...this.open, { ...placed, attributes: {} }];
    }
    this.observer.note(placed);
  }

  cutOff(status: SpanStatus, which: (note: Note) => boolean = () => true): void {
    for (const note of this.open.filter(which)) this.write({ ...note, status });
  }
}
