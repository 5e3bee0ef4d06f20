import { chat } from "stint";
import { assistant, renaming, retry, stepsOf } from "./effects.ts";
import { research } from "./tasks.ts";

export const support = chat.agent({
  id: "support",
  retry,
  async run({ messages, streamText, chatId }) {
    const address = `chat:${chatId}`;
    const { act, receipts } = stepsOf(address, { scope: `${chatId}/after ${messages.length}` });
    await act("prepare", renaming("prepare"));
    const options = assistant(address, { research: research.asTool() });
    return streamText({ ...options, messages, instructions: `Help. ${receipts}` });
  },
});
