import { expect, test } from "vitest";
import { fold, Splice } from "../../src/client/chat/splice.ts";

const text = (id, ...deltas) => [
  { type: "text-start", id },
  ...deltas.map((delta) => ({ type: "text-delta", id, delta })),
  { type: "text-end", id },
];
const call = (toolCallId) => ({ type: "tool-input-available", toolCallId, toolName: "tool", input: {} });
const output = (toolCallId, output, preliminary) => ({
  type: "tool-output-available",
  toolCallId,
  output,
  preliminary,
});
const step = [{ type: "finish-step" }, { type: "start-step" }];

/** A reply with every kind of part. `draft` is an attempt at its last step that fails. */
const reply = (draft) => [
  { type: "start", messageId: "m" },
  { type: "data-note", data: 1 },
  { type: "start-step" },
  ...text("2", "Let ", "me"),
  { type: "tool-input-start", toolCallId: "a", toolName: "tool" },
  { type: "tool-input-delta", toolCallId: "a", inputTextDelta: "{}" },
  call("a"),
  ...text("4", "and ", "also"),
  call("b"),
  { type: "tool-approval-request", toolCallId: "b", approvalId: "x" },
  { type: "data-job", id: "job", data: "working" },
  output("a", "half", true),
  output("a", "first"),
  { type: "tool-approval-response", approvalId: "x", approved: false },
  { type: "tool-output-denied", toolCallId: "b" },
  { type: "steering-message", id: "s", parts: [] },
  ...step,
  { type: "source-url", sourceId: "1", url: "https://example.com" },
  call("a"), // some providers reuse ids
  output("a", "second"),
  { type: "data-job", id: "job", data: "done" },
  ...step,
  ...(draft ? [...text("12", draft), { type: "reset-step" }] : []),
  ...text("12", "The ", "answer"),
];

test("cut at any chunk, and cut again in the replay, a message ends the same, and each tool is called once", async () => {
  const json = (value) => JSON.parse(JSON.stringify(value));
  const whole = json(await fold(undefined, reply()));
  const join = async (received, replay) => {
    const splice = new Splice(await fold(undefined, received));
    return [...received, ...replay.flatMap((chunk) => splice.take(chunk))];
  };
  const first = reply("One draft");
  for (let cut = 1; cut <= first.length; cut++) {
    // After a crash the server starts from further back than the client had got.
    for (const again of [1, Math.ceil(cut / 2), cut + 2]) {
      const twice = await join(first.slice(0, cut), reply("Another").slice(0, again));
      const chunks = await join(twice, reply());
      expect(json(await fold(undefined, chunks)), `cut at ${cut}, then ${again}`).toEqual(whole);
      expect(chunks.filter(({ type }) => type === "tool-input-available")).toHaveLength(3);
    }
  }
});
