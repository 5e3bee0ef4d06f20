import { convertToModelMessages, streamText } from "ai";
import { model } from "./model.ts";

export default {
  async fetch(request) {
    const { messages } = await request.json();
    return streamText({ model: model(), messages: await convertToModelMessages(messages) }).toUIMessageStreamResponse();
  },
};
