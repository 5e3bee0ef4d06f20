/** Reads a submitted form. A field that is left empty is undefined, and the server judges the rest. */
export class FormValues {
  readonly #data: FormData;

  constructor(form: HTMLFormElement) {
    this.#data = new FormData(form);
  }

  /** Whether it has this field. A box that is not ticked is not there. */
  has(name: string): boolean {
    return this.#data.has(name);
  }

  /** As it was typed, spaces included. */
  raw(name: string): string {
    return String(this.#data.get(name) ?? "");
  }

  text(name: string): string | undefined {
    return this.raw(name).trim() || undefined;
  }

  number(name: string): number | undefined {
    const text = this.text(name);
    return text === undefined ? undefined : Number(text);
  }

  /** Of ticked boxes, or of text with commas. */
  list(name: string): string[] {
    return this.#data
      .getAll(name)
      .flatMap((value) => String(value).split(/[,;\n]/))
      .map((item) => item.trim())
      .filter(Boolean);
  }

  file(name: string): File {
    return this.#data.get(name) as File;
  }

  json<Value>(name: string, label: string): Value | undefined {
    const text = this.text(name);
    try {
      return text === undefined ? undefined : JSON.parse(text);
    } catch (error) {
      throw new Error(`${label} is not valid JSON. ${(error as Error).message}`);
    }
  }
}

export function pretty(value: unknown): string {
  return JSON.stringify(value, null, 2) ?? "";
}
