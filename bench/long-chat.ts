// Compares a turn in a chat of 10,000 messages with one in a chat of 100, both with compaction on.
import { alternate, figure, summarize } from "./compare.ts";
import { historyOf } from "./conversation.ts";
import { inLab } from "./lab.ts";

const SIDES = { short: "100 messages", long: "10,000 messages" };
/** A whole number of the cycles from one summary to the next, so that each side pays for as many. */
const TURNS = 55;

/** Imports a chat, and returns a function that takes one turn in it. */
async function chatOf(stint, size) {
  const { id } = await stint.post("/v1/chats", { agent: "compacting", owner: "bench" });
  await stint.post(`/v1/chats/${id}/transcript`, { messages: historyOf(size) });
  const chat = stint.chat({ id, agent: "compacting" });
  return async ({ evicted } = {}) => {
    let ms;
    const turn = async () => {
      if (evicted) await stint.runtime.evict("StintChat", id);
      ({ ms } = await chat.turn(20, { history: null }));
    };
    const usage = await stint.usageOf(turn, { quietMs: 25 });
    return { ms, rows: usage.chat.rowsRead };
  };
}

await inLab(async (lab) => {
  const stint = await lab.start("stint", { counted: true });
  const warmUp = await chatOf(stint, 100);
  for (let turn = 0; turn < 15; turn++) await warmUp();
  const turns = { short: await chatOf(stint, 100), long: await chatOf(stint, 10_000) };

  for (const [title, rounds, evicted] of [
    ["A turn, evicted and with no summary yet", 1, true],
    ["A turn, warm", TURNS, false],
    ["A turn, evicted before each", TURNS, true],
  ]) {
    const samples = await alternate({ sides: SIDES, rounds, warmUp: 0 }, (side) => turns[side]({ evicted }));
    summarize({ title, sides: SIDES, unit: "ms" }, samples, ({ ms }) => ms);
    const means = Object.values(samples).map((side) => side.reduce((sum, { rows }) => sum + rows, 0) / rounds);
    console.log(`  Mean rows read: ${means.map(figure).join(" and ")}`);
  }
});
