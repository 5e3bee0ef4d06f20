import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";

/** What a schema takes or gives, as JSON Schema. Null if there is no schema, or its library cannot say. */
export function jsonSchemaOf(
  schema: StandardSchemaV1 | undefined,
  side: "input" | "output",
): Record<string, unknown> | null {
  const { jsonSchema } = (schema?.["~standard"] ?? {}) as Partial<StandardJSONSchemaV1.Props>;
  try {
    return jsonSchema?.[side]({ target: "draft-2020-12", libraryOptions: { unrepresentable: "any" } }) ?? null;
  } catch {
    return null; // the standard's way of saying that a type has no JSON Schema
  }
}
