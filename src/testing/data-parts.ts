import { type Caller, counter, currentScope } from "../engine/scope.ts";

export interface DataPart {
  type: `data-${string}`;
  id?: string;
  data: unknown;
  transient?: boolean;
}

/** The data parts that a client was sent, without the repeats. A test must see the same whether or not it forces replays. */
export class DataParts {
  readonly all: DataPart[] = [];
  readonly #taken = new Set<string>();
  readonly #counts = new WeakMap<Caller, (name: string) => number>();

  /** `catchingUp` if it came with a resume, or after a step was taken back. */
  take(part: DataPart, messageId: string, catchingUp: boolean): void {
    const name = part.transient ? this.#placeOf(part) : JSON.stringify([messageId, part.type, part.id, part.data]);
    if (name && this.#taken.has(name) && (part.transient || catchingUp)) return;
    if (name) this.#taken.add(name);
    this.all.push(part);
  }

  /**
   * Outside steps, every pass writes a transient part again. It arrives in its writer's async context, so it can be
   * named by how many like it that pass has written.
   */
  #placeOf(part: DataPart): string | undefined {
    const scope = currentScope();
    if (!scope || scope.step) return undefined;
    const count = this.#counts.get(scope.caller) ?? counter();
    this.#counts.set(scope.caller, count);
    const text = JSON.stringify(part);
    return `${scope.caller.id} ${count(text)} ${text}`;
  }
}
