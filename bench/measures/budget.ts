import { compare } from "../compare.ts";
import { quiet } from "../probes.ts";

const CHATS = 200;

/** The same tenant's chats, without the plugin and under a tenant's, a subject's and a run's budget at once. */
export async function budget(lab) {
  const { workers, sides } = await lab.startAll(["stint", "budgeted"]);
  const tokenFor = async (side, subject) => {
    const scopes = { write: { agents: ["bench"] } };
    return (await workers[side].post("/v1/auth/tokens", { subject, tenant: "acme", scopes })).token;
  };
  const newChat = async (side) => workers[side].chat({ token: await tokenFor(side, crypto.randomUUID()) });

  const first = { title: "First text chunk, warm chat", sides, unit: "ms", rounds: 100 };
  const chunk = await compare(first, async (side) => {
    const chat = await newChat(side);
    await chat.turn(20);
    const { firstChunkMs } = await chat.turn(20);
    chat.close();
    return firstChunkMs;
  });

  const crowded = {
    title: `Turns a second, one tenant with ${CHATS} chats at once`,
    sides,
    unit: "/s",
    rounds: 3,
    warmUp: 1,
  };
  const turns = await compare(crowded, async (side) => {
    const chats = await Promise.all(Array.from({ length: CHATS }, () => newChat(side)));
    const start = performance.now();
    await Promise.all(chats.map((chat) => chat.turn(20)));
    const ms = performance.now() - start;
    for (const chat of chats) chat.close();
    await quiet(workers[side].runtime);
    return (CHATS / ms) * 1000;
  });

  return {
    budgets: [
      [first.title, chunk.stint.text, chunk.budgeted.text],
      [crowded.title, turns.stint.text, turns.budgeted.text],
    ],
  };
}
