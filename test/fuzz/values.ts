/** Text that has broken parsers, databases, headers and URLs. */
const ODD_TEXT = [
  ...["", " ", "\n", "a\r\nb", "\0", "a\0b", "\uFEFFa", "\ud800", "a\udfff", "é😀", "\u202Ea", "İß"],
  ...["__proto__", "constructor", "toString", "null", "$hooks", "$eval", "a/b", "a:b", "%", "%zz", "_", "*", "\\"],
  ...["'", '"', '" OR "', "{{", "{{#a}}", "{{>a}}", "(", "sum(", "[]", "{}", "W10", "WzAsMF0", "e30"],
  ...["0", "-1", "1.5", "1e999", "9007199254740993", "NaN", "0s", "0.1ms", "-1h", "99999999999w"],
  ...[
    "0000-01-01T00:00:00Z",
    "9999-12-31T23:59:59Z",
    "+275760-09-13T00:00:00Z",
    "2027-02-30",
    "0 0 31 2 *",
    "*/0 * * * *",
  ],
  ...[100, 128, 200, 256, 1000, 5000].map((length) => "é".repeat(length)),
];
const ODD_NUMBERS = [0, -1, 0.5, 1e-9, 2 ** 31, 2 ** 53 - 1, 2 ** 53, -(2 ** 53), 8.64e15, 1e308];
const ODD_SHAPES = [
  null,
  true,
  [],
  {},
  [null],
  [[]],
  { length: 1 },
  { toString: 1 },
  JSON.parse('{"__proto__":{"a":1}}'),
];

/** Makes values from JSON Schemas. `samples` has values that make sense, by the name of their field. */
export class Values {
  constructor(
    readonly dice,
    readonly samples,
    readonly components = {},
  ) {}

  valid(schema, name) {
    const { pick, chance, below } = this.dice;
    if (schema.$ref) return this.valid(this.components[schema.$ref.split("/").at(-1)], name);
    if (schema.enum || "const" in schema) return pick(schema.enum ?? [schema.const]);
    const fitting = this.samples[name]?.filter((sample) => fits(sample, schema)) ?? [];
    if (fitting.length > 0 && chance(0.95)) return structuredClone(pick(fitting));
    if (schema.anyOf ?? schema.oneOf) return this.valid(pick(schema.anyOf ?? schema.oneOf), name);

    const some = (make, least = 0) => Array.from({ length: least + below(3) }, make);
    switch (pick([schema.type ?? ["string", "number", "object", "array"]].flat())) {
      case "null":
        return null;
      case "boolean":
        return chance(0.5);
      case "integer":
      case "number":
        return pick([schema.minimum ?? 0, schema.maximum ?? 1, Math.max(schema.minimum ?? 0, 1)]);
      case "array":
        return some(() => (schema.items ? this.valid(schema.items, name) : this.odd()), schema.minItems);
      case "object":
        return schema.properties
          ? this.#fields(schema)
          : Object.fromEntries(
              some(() => [this.#text(), this.valid(schema.additionalProperties || { type: "string" })]),
            );
      default:
        return this.#text();
    }
  }

  odd() {
    const { pick } = this.dice;
    return structuredClone(pick(pick([ODD_TEXT, ODD_NUMBERS, ODD_SHAPES])));
  }

  /** Changes one place somewhere in these objects, most often to another value of the same type. */
  spoil(...wholes) {
    const { pick, below } = this.dice;
    const places = wholes.flatMap(placesIn);
    if (places.length === 0) return;
    const [owner, key] = pick(places);
    const value = owner[key];
    const way = below(10);
    if (way === 0) delete owner[key];
    else if (way === 1)
      Object.defineProperty(owner, pick(ODD_TEXT), { value, enumerable: true, configurable: true, writable: true });
    else if (way > 3 && typeof value === "string")
      owner[key] = pick([pick(ODD_TEXT), pick(ODD_TEXT), value + pick(ODD_TEXT)]);
    else if (way > 3 && typeof value === "number") owner[key] = pick(ODD_NUMBERS);
    else if (way > 3 && Array.isArray(value)) owner[key] = Array(pick([2, 20, 101])).fill(value[0] ?? this.odd());
    else owner[key] = this.odd();
  }

  #fields({ properties, required = [] }) {
    const odds = Math.min(0.5, 2 / Object.keys(properties).length);
    const chosen = Object.entries(properties).filter(([name]) => required.includes(name) || this.dice.chance(odds));
    return Object.fromEntries(chosen.map(([name, schema]) => [name, this.valid(schema, name)]));
  }

  #text() {
    return this.dice.chance(0.15) ? this.dice.pick(ODD_TEXT) : `word${this.dice.below(1000)}`;
  }
}

function fits(value, schema) {
  const type = value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return options.some((option) => fits(value, option));
  return !schema.type || [schema.type].flat().some((allowed) => allowed.replace("integer", "number") === type);
}

function placesIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}
