import { expect, test } from "vitest";
import { z } from "zod/v3";
import { jsonSchemaOf } from "../../src/platform/json-schema.ts";

test("an older zod's schema has a JSON Schema too, except for what a transform gives", () => {
  const order = z.object({ id: z.string() });
  const described = { properties: { id: { type: "string" } } };
  expect([jsonSchemaOf(order, "input"), jsonSchemaOf(order, "output")]).toMatchObject([described, described]);
  const length = order.transform(({ id }) => id.length);
  expect([jsonSchemaOf(length, "input"), jsonSchemaOf(length, "output")]).toMatchObject([described, null]);
});
