import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const replyOf = (tokens) => Array.from({ length: tokens }, (_, index) => `w${index} `);

/** A model that speaks OpenAI's wire format as fast as it can. The last message says how many tokens to send. */
export async function startModel() {
  const event = (choice) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`;
  const server = createServer(async (request, response) => {
    const { messages, stream } = await json(request);
    const summary = { message: { role: "assistant", content: replyOf(200).join("") }, finish_reason: "stop" };
    if (!stream) return response.end(JSON.stringify({ choices: [summary] }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const content of replyOf(Number(messages.at(-1).content))) response.write(event({ delta: { content } }));
    response.end(`${event({ delta: {}, finish_reason: "stop" })}data: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() };
}
