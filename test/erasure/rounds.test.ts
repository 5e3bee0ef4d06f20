import { erasures, runs, task, wait } from "stint";
import { mockTask } from "stint/test";
import { expect, test } from "vitest";

const idle = task({ id: "idle", run: () => wait.for("30d") });

async function erase(app, whose, time) {
  await app.advance("2s");
  const { id } = await erasures.create(whose);
  await app.advance(time);
  return runs.retrieve(id);
}

test("it pages through runs, and calls a plugin until it has nothing left, however often that throws", async () => {
  const notes = { left: 25, faults: 12, asked: new Set() };
  async function eraseNotes(whose) {
    notes.asked.add(JSON.stringify(whose));
    if (notes.faults-- > 0) throw new Error("Down.");
    const batch = Math.min(notes.left, 10);
    notes.left -= batch;
    return { notes: batch };
  }
  const app = mockTask(idle, { plugins: [{ name: "notes", erase: eraseNotes }] });
  for (let count = 0; count < 105; count++) await idle.trigger(undefined, { tenant: "acme" });
  const other = await idle.trigger(undefined, { tenant: "globex" });

  const { output } = await erase(app, { tenant: " acme " }, "15m");
  expect(output.erased).toEqual({ chats: 0, runs: 105, notes: 25 });
  expect([...notes.asked]).toEqual(['{"tenant":"acme"}']);
  expect((await runs.list({ task: "idle" })).data).toMatchObject([{ id: other.id }]);
});

test("it gives no receipt while new work keeps coming, and still keeps no name", async () => {
  let calls = 0;
  const app = mockTask(idle, { plugins: [{ name: "notes", erase: async () => ({ notes: ++calls % 2 }) }] });
  const erasure = await erase(app, { subject: "ann" }, "10m");
  expect(erasure).toMatchObject({ status: "FAILED", error: { message: expect.stringContaining("End their access") } });
  expect(JSON.stringify(await runs.trace(erasure.id))).not.toContain("ann");
});
