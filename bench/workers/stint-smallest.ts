// What the bundle's size is measured on: one agent, one provider, and no plugins.
import { chat, createApp } from "stint";
import { model } from "./model.ts";

export * from "stint/objects";

const agent = chat.agent({ id: "bench", run: ({ messages, streamText }) => streamText({ model: model(), messages }) });

export default createApp({ agents: [agent] });
