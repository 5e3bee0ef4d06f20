import { DownloadError, UnsupportedFunctionalityError } from "ai";
import { generateText, streamText, wait } from "stint";
import { scriptedModel } from "stint/test";
import { afterEach, expect, test, vi } from "vitest";
import { png } from "../harness/providers/media.ts";
import { calling, chatWith, inTask, LOOP, said, streaming, tool } from "./setups.ts";

const IMAGE = png();
const LINK = "https://files.test/a.png?signature=secret";
const link = (url = LINK) => ({ type: "file", mediaType: "image/png", data: { type: "url", url: new URL(url) } });
const showing = (...files) => [{ role: "user", content: files }];
/** A model that cannot fetch links itself. */
const modelOf = (...replies) => Object.assign(scriptedModel(replies), { supportedUrls: {} });
const bytesOf = ({ data }) => Buffer.from(data.data);

/** Answers with each of these in turn, and then as for an expired link. */
function serve(...answers) {
  const fetch = vi.fn(async () => {
    const answer = answers.shift() ?? 403;
    return typeof answer === "number" ? new Response(null, { status: answer }) : new Response(answer);
  });
  vi.stubGlobal("fetch", fetch);
  return fetch;
}
afterEach(() => vi.unstubAllGlobals());

test.each(Object.entries({ generateText, streamText }))(
  "%s fetches a signed link once, for every step and replay",
  async (_, call) => {
    const fetch = serve(IMAGE);
    const model = modelOf(calling("look"), "A cat.");
    const output = await inTask(async () => {
      // Signed afresh on each replay.
      const messages = showing(link(`${LINK}${Math.random()}`));
      const result = await call({ model, messages, stopWhen: LOOP.stopWhen, tools: { look: tool(() => "seen") } });
      const text = await result.text;
      await wait.for("2h");
      return text;
    });
    expect([output, fetch.mock.calls.length]).toEqual(["A cat.", 1]);
    expect(model.calls.map(({ prompt }) => bytesOf(prompt[0].content[0]))).toEqual([IMAGE, IMAGE]);
  },
);

test("so is a link in a tool's result, and a file that the model gives as a link", async () => {
  const drawn = png({ width: 2 });
  const fetch = serve(IMAGE, drawn);
  const call = { type: "tool-call", toolCallId: "a", toolName: "photo", input: "{}" };
  const model = streaming([call], [link("https://files.test/drawn.png"), ...said("Drawn.")]);
  const photo = tool(() => LINK, { toModelOutput: ({ output }) => ({ type: "content", value: [link(output)] }) });
  const output = await inTask(async () => {
    const [file] = await streamText({ ...LOOP, model, tools: { photo } }).files;
    await wait.for("2h");
    return file.base64;
  });
  expect([output, fetch.mock.calls.length]).toEqual([drawn.toString("base64"), 2]);
  expect(bytesOf(model.calls[1].prompt.at(-1).content[0].output.value[0])).toEqual(IMAGE);
});

test("the call's own download function runs once for each link, and links that differ in their query stay apart", async () => {
  const download = vi.fn(async (requests) => requests.map(({ url }) => ({ data: Buffer.from(url.search) })));
  const model = modelOf("Two.");
  const messages = showing(link("https://files.test/get?id=1"), link("https://files.test/get?id=2"));
  await inTask(() => generateText({ model, messages, experimental_download: download }).then(() => wait.for("1h")));
  expect(download).toHaveBeenCalledTimes(2);
  expect(model.calls[0].prompt[0].content.map(bytesOf).map(String)).toEqual(["?id=1", "?id=2"]);
});

test("a file too large for one journal entry is kept whole", async () => {
  const large = png({ bytes: 13_000_000 });
  const fetch = serve(large);
  const model = modelOf("Large.");
  await inTask(() => generateText({ model, messages: showing(link()) }).then(() => wait.for("1h")), { replay: false });
  expect([bytesOf(model.calls[0].prompt[0].content[0]).equals(large), fetch.mock.calls.length]).toEqual([true, 1]);
});

test("an outage is retried, and a refusal is the SDK's own error, without the link's query", async () => {
  const fetch = serve(503, 404);
  const output = await inTask(async () => {
    const error = await generateText({ model: modelOf(), messages: showing(link()) }).catch((thrown) => thrown);
    await wait.for("1h");
    return [DownloadError.isInstance(error), error.statusCode, `${error.url} ${error.stack}`.includes("secret")];
  });
  expect([output, fetch.mock.calls.length]).toEqual([[true, 404, false], 2]);
});

test("a link that has expired does not stop a chat's later turns", async () => {
  serve(IMAGE);
  // As a provider's package does with a link that it cannot send.
  const answer = ({ prompt }) =>
    prompt[0].content[0].data?.type === "url" ? new UnsupportedFunctionalityError({ functionality: "URLs" }) : "Here.";
  const model = Object.assign(scriptedModel(answer), { supportedUrls: {} });
  const chat = chatWith(() => ({ model }));
  await chat.send([{ type: "file", mediaType: "image/png", url: LINK }]);
  await chat.send("And now?");
  await chat.advance("10s");
  expect((await chat.reply()).text).toBe("Here.");
  expect(model.calls.at(-1).prompt[0].content[0].text).toMatch(/could not be used/);
});
