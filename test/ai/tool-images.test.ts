import { createOpenAI } from "@ai-sdk/openai";
import { generateText, wait } from "stint";
import { scriptedModel } from "stint/test";
import { describe, expect, test } from "vitest";
import { png } from "../harness/providers/media.ts";
import { connect } from "../harness/providers/packages.ts";
import { Providers } from "../harness/providers/server.ts";
import { callTool } from "../harness/world.ts";
import { calling, chatWith, inTask, LOOP, tool } from "./setups.ts";

const IMAGE = png({ width: 8 });
const BASE64 = IMAGE.toString("base64");
const asImage = (data) => ({
  type: "content",
  value: [{ type: "file", mediaType: "image/png", data: { type: "data", data } }],
});

const TOOLS = {
  bytes: tool(() => new Uint8Array(IMAGE)),
  "an ArrayBuffer in a list": tool(() => ({ pages: [new Uint8Array(IMAGE).buffer] })),
  base64: tool(() => ({ title: "Chart", png: BASE64 })),
  "a data URL": tool(() => `data:image/png;base64,${BASE64}`),
  "an MCP result": tool(() => ({ content: [{ type: "image", data: BASE64, mimeType: "image/png" }] })),
  "toModelOutput, with bytes": tool(() => new Uint8Array(IMAGE), { toModelOutput: ({ output }) => asImage(output) }),
  "toModelOutput, which encodes them": tool(() => ({ shots: [new Uint8Array(IMAGE)] }), {
    toModelOutput: ({ output }) => asImage(Buffer.from(output.shots[0]).toString("base64")),
  }),
};

describe.each(["openai", "anthropic", "google"])("%s sees a tool's image", (name) => {
  test.each(Object.entries(TOOLS))(
    "given as %s: at once, after a crash, and once the tool is gone",
    async (_, shot) => {
      const providers = new Providers();
      const prompts = providers.script("chat", [[callTool("shot")], ["Seen."], ["Yes."], ["Still."]]);
      let tools = { shot };
      const chat = chatWith(() => ({ ...connect(name, "https://providers.test/chat", providers.fetch), tools }));
      await chat.crash({ after: "shot" }, () => chat.send("Look"));
      await chat.send("Sure?");
      tools = undefined;
      expect((await chat.send("And now?")).text).toBe("Still.");

      const withImage = prompts.map((lines) => lines.filter((line) => line.includes(BASE64)));
      expect(withImage).toEqual([[], ...Array(3).fill([`file: data:image/png;base64,${BASE64}`])]);
      expect(prompts[2].slice(0, prompts[1].length)).toEqual(prompts[1]);
    },
  );
});

test("the rest of the output goes with it, and what only looks like an image stays text", async () => {
  const model = scriptedModel([calling("chart", "other"), "Seen."]);
  const others = [
    "/9j/notes.txt",
    `${BASE64} and more`,
    Buffer.from(`RIFF0000WAVE${"0".repeat(60)}`).toString("base64"),
  ];
  const tools = { chart: TOOLS.base64, other: tool(() => others) };
  await inTask(() => generateText({ ...LOOP, model, tools }).then(() => wait.for("1h")));
  expect(model.calls[1].prompt.at(-1).content.map(({ output }) => output.value)).toMatchObject([
    [{ text: '{"title":"Chart","png":"[Image 1, attached]"}' }, { mediaType: "image/png", data: { data: BASE64 } }],
    others,
  ]);
});

test("so does an image from a tool in the client", async () => {
  const model = scriptedModel([calling("camera"), "Seen."]);
  const chat = chatWith(() => ({ model, tools: { camera: tool(undefined) } }));
  await chat.send("Look");
  await chat.answerTool("camera", `data:image/png;base64,${BASE64}`);
  expect(model.calls[1].prompt.at(-1).content[0].output.value[1].data.data).toBe(BASE64);
});

test("in the Chat Completions format, whose results are text, the image follows in a message", async () => {
  const bodies = [];
  const call = { id: "call_1", type: "function", function: { name: "chart", arguments: "{}" } };
  const fetch = async (_, { body }) => {
    const message = bodies.push(JSON.parse(body)) === 1 ? { tool_calls: [call] } : { content: "Seen." };
    return Response.json({ choices: [{ index: 0, message, finish_reason: "stop" }] });
  };
  const model = createOpenAI({ baseURL: "https://providers.test", apiKey: "key", fetch }).chat("gpt-5-mini");
  await inTask(async () => (await generateText({ ...LOOP, model, tools: { chart: TOOLS.base64 } })).text);
  expect(bodies[1].messages.slice(2)).toMatchObject([
    { role: "tool", content: '{"title":"Chart","png":"[Image 1, attached]"}' },
    { role: "user", content: [{ type: "text" }, { image_url: { url: `data:image/png;base64,${BASE64}` } }] },
  ]);
});
