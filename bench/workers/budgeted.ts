import { chat, createApp } from "stint";
import { budgets } from "stint/budgets";
import { model } from "./model.ts";

export * from "stint/objects";

const agent = chat.agent({ id: "bench", run: ({ messages, streamText }) => streamText({ model: model(), messages }) });
const plenty = { usd: 1_000_000, per: "month" };

export default createApp({
  agents: [agent],
  plugins: [budgets({ tenant: plenty, subject: plenty, run: { usd: plenty.usd } })],
});
