import { expect, test } from "vitest";
import { Writer } from "../../src/engine/writer.ts";

test("many large log lines are committed in order, in batches that fit a call between objects", async () => {
  const batches = [];
  const journal = { commit: async (writes) => batches.push(writes) && [] };
  const writer = new Writer(journal, 0, () => {}, expect.unreachable);
  const text = "語".repeat(16_000);
  const ids = Array.from({ length: 600 }, (_, index) => `${index}`);
  await Promise.all(
    ids.map((id) => writer.send({ op: "note", note: { id, name: text, attributes: { fields: text } } })),
  );

  expect(batches.flat().map(({ note }) => note.id)).toEqual(ids);
  for (const batch of batches) expect(JSON.stringify(batch).length * 2).toBeLessThan(17 * 2 ** 20);
});
