import { compare } from "../compare.ts";
import { onSeparateCores } from "../probes.ts";
import { atMost } from "../targets.ts";

export async function firstChunk(lab) {
  const { workers, sides } = await lab.startAll(["bare", "bareChat", "agent", "stint"]);
  const runtimes = Object.values(workers).map(({ runtime }) => runtime);
  return { chats: await onSeparateCores(runtimes, () => timeFirstChunks(workers, sides)) };
}

async function timeFirstChunks(workers, sides) {
  const rows = [];
  for (const [kind, earlierTurns, limit, limitOverSse] of [
    ["warm", 2, 1.1, 1.25],
    ["new", 0, 1.8, 1.8],
  ]) {
    const title = `First text chunk, ${kind} chat`;
    const options = { title, sides: { ...sides, sse: "Stint, SSE" }, unit: "ms", rounds: 100 };
    const { bare, bareChat, agent, stint, sse } = await compare(options, async (side) => {
      const chat = side === "sse" ? workers.stint.chat({ transport: "sse" }) : workers[side].chat();
      for (let turn = 0; turn < earlierTurns; turn++) await chat.turn(20);
      const { firstChunkMs } = await chat.turn(20);
      chat.close();
      return firstChunkMs;
    });
    rows.push(
      [title, bare.text, bareChat.text, agent.text, stint.text, atMost(stint.ratio, limit)],
      ["The same, over SSE", "", "", "", sse.text, atMost(sse.ratio, limitOverSse)],
    );
  }
  return rows;
}
