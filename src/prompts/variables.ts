import type { StandardSchemaV1 } from "@standard-schema/spec";
import { quote, StintError } from "../engine/stint-error.ts";
import { jsonSchemaOf } from "../platform/json-schema.ts";
import type { Template } from "./template.ts";

/** The part of JSON Schema that says which names a value has. One that says nothing allows any. */
export interface Shape {
  type?: string | string[];
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
  items?: Shape;
  anyOf?: Shape[];
  oneOf?: Shape[];
  allOf?: Shape[];
}

/** What a schema gives out, as far as its library can tell. */
export function shapeOfSchema(schema: StandardSchemaV1 | undefined): Shape {
  return jsonSchemaOf(schema, "output") ?? {};
}

/** What an override may use: the variables that the schema lists, and whatever the code's own template uses. */
export function knownVariables(declared: Shape, template: Template): Shape {
  const listed = variants(declared).map(({ properties }) => closed(properties));
  return { anyOf: [...listed, shapeOfTemplate(template)] };
}

export function namesIn(shape: Shape): string[] {
  return [...new Set(variants(shape).flatMap(({ properties = {} }) => Object.keys(properties)))];
}

export function checkVariables(template: Template, root: Shape, contexts = [root]): void {
  for (const tag of template) {
    if (typeof tag === "string") continue;
    const [first] = tag.path;
    const context = contexts.find((each) => first === undefined || field(each, first));
    const shape = tag.path.reduce(field, context);
    if (!shape) {
      const known = namesIn(root).slice(0, 50).join(", ") || "none";
      const message = `The template uses the unknown variable ${quote(tag.name)}. Check its spelling, or add it to the prompt's \`variables\` in code. It has: ${known}.`;
      throw new StintError("invalid_template", message);
    }
    if (tag.type === "inverted") checkVariables(tag.inside, root, contexts);
    if (tag.type === "section") checkVariables(tag.inside, root, [itemOf(shape), ...contexts]);
  }
}

/** A name inside a section may be its item's, so it is known only there. */
function shapeOfTemplate(template: Template, shape = closed()): Shape {
  for (const tag of template) {
    if (typeof tag === "string") continue;
    const named = tag.path.reduce(({ properties = {} }, name) => (properties[name] ??= closed()), shape);
    if (tag.type !== "value") shapeOfTemplate(tag.inside, tag.type === "section" ? named : shape);
  }
  return shape;
}

function closed(properties: Record<string, Shape> = Object.create(null)): Shape {
  return { type: "object", properties, additionalProperties: false };
}

function variants(shape: Shape): Shape[] {
  return (shape.anyOf ?? shape.oneOf ?? shape.allOf)?.flatMap(variants) ?? [shape];
}

function itemOf(shape: Shape): Shape {
  return { anyOf: variants(shape).map((each) => (mayBe("array", each) ? each.items || {} : each)) };
}

function field(shape: Shape | undefined, name: string): Shape | undefined {
  const found = (shape ? variants(shape) : []).flatMap((each): Shape | [] => {
    const { properties, additionalProperties = !properties, items } = each;
    if (properties && Object.hasOwn(properties, name)) return properties[name] as Shape;
    if (mayBe("object", each) && additionalProperties) return additionalProperties === true ? {} : additionalProperties;
    if (mayBe("array", each) && name === "length") return { type: "number" };
    return mayBe("array", each) && /^\d+$/.test(name) ? items || {} : [];
  });
  return found.length > 0 ? { anyOf: found } : undefined;
}

function mayBe(wanted: string, { type = wanted }: Shape): boolean {
  return [type].flat().includes(wanted);
}
