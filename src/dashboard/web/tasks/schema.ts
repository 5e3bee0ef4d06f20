import type { FormValues } from "../lib/form.ts";

/** The part of JSON Schema that a form can show. */
export interface Schema {
  type?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  enum?: unknown[];
  description?: string;
  default?: unknown;
  minimum?: number;
  maximum?: number;
}

export interface SchemaField {
  /** Its place in the value. */
  keys: string[];
  name: string;
  control: "text" | "number" | "choice" | "json";
  choices: unknown[];
  required: boolean;
  schema: Schema;
}

const hasFields = ({ type, properties }: Schema) => type === "object" && Object.keys(properties ?? {}).length > 0;

/** One for each leaf of an object. A list, a union or a record is left to JSON. None if the schema is not an object's. */
export function fieldsOf(parent: Schema, above: string[] = [], needed = true): SchemaField[] {
  if (!hasFields(parent)) return [];
  return Object.entries(parent.properties ?? {}).flatMap(([key, schema]): SchemaField[] => {
    const [keys, required] = [[...above, key], needed && !!parent.required?.includes(key)];
    if (hasFields(schema)) return fieldsOf(schema, keys, required);
    const choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : []);
    const plain = { string: "text", number: "number", integer: "number" } as const;
    const control = choices.length > 0 ? "choice" : (plain[schema.type as keyof typeof plain] ?? "json");
    return [{ keys, name: keys.join("."), control, choices, required, schema }];
  });
}

/** An empty field is left out, so that the schema's own default applies. */
export function readFields(top: Schema, form: FormValues): Record<string, unknown> {
  const root = blank(top);
  for (const { keys, name, control } of fieldsOf(top)) {
    const value =
      control === "text" ? form.text(name) : control === "number" ? form.number(name) : form.json(name, name);
    if (value === undefined) continue;
    let [object, schema] = [root, top];
    for (const key of keys.slice(0, -1)) {
      schema = schema.properties?.[key] ?? {};
      object[key] ??= blank(schema);
      object = object[key] as typeof root;
    }
    object[keys.at(-1) as string] = value;
  }
  return root;
}

/** An object that is required must be there, even if none of its fields is filled in. */
function blank({ properties = {}, required = [] }: Schema): Record<string, unknown> {
  const objects = Object.entries(properties).filter(([key, schema]) => required.includes(key) && hasFields(schema));
  return Object.fromEntries(objects.map(([key, schema]) => [key, blank(schema)]));
}
