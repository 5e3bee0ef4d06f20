import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { zodSchema } from "ai";

/** What a schema takes or gives, as JSON Schema. Null if there is no schema, or its library cannot say. */
export function jsonSchemaOf(
  schema: StandardSchemaV1 | undefined,
  side: "input" | "output",
): Record<string, unknown> | null {
  const { jsonSchema, vendor } = (schema?.["~standard"] ?? {}) as Partial<StandardJSONSchemaV1.Props>;
  try {
    // zod has spoken the standard's JSON Schema only since 4.2. The AI SDK reads what an older one takes, and a
    // plain object gives the names that it takes.
    const isOldZod = !jsonSchema && vendor === "zod";
    if (isOldZod && (side === "input" || "shape" in Object(schema)))
      return { ...zodSchema(schema as never).jsonSchema };
    return jsonSchema?.[side]({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } }) ?? null;
  } catch {
    return null; // the standard's way of saying that a type has no JSON Schema
  }
}
