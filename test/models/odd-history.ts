import { png } from "../harness/providers/media.ts";

const TEXTS = ["Hello", " ", "", "Great \ud83d", "\udd25\0", "订单已经发货".repeat(2000), "word ".repeat(9000)];
const SIGNED = [
  undefined,
  { openai: { itemId: "rs_gone", reasoningEncryptedContent: "forged" } },
  { anthropic: { signature: "forged" } },
  { google: { thoughtSignature: "forged" } },
];
const FILES = [
  ["image/png", `data:image/png;base64,${png().toString("base64")}`],
  ["image/png", "data:image/png;base64,bm90IGFuIGltYWdl"],
  ["image/tiff", "data:image/tiff;base64,SUkqAA=="],
  ["application/zip", "data:application/zip;base64,UEs="],
  ["text/plain", "data:text/plain;base64,@@@"],
  ["text/plain", "data:text/plain,not base64"],
  ["", "data:,"],
  ["image/png", "data:nothing"],
  ["image/png", "/uploads/1.png"],
];

/** Messages as an import, another provider or a model on a bad day might have left them. */
export function oddHistory(dice) {
  const text = (type) => ({ type, text: dice.pick(TEXTS), providerMetadata: dice.pick(SIGNED) });
  const file = () => {
    const [mediaType, url] = dice.pick(FILES);
    return { type: "file", mediaType, url };
  };
  const call = () => ({
    type: "dynamic-tool",
    toolName: dice.pick(["look", "orders.look up", "web_search", "", "x".repeat(300)]),
    toolCallId: dice.pick(["call_1", `call_${dice.below(1e6)}`, "a|b c", "c".repeat(200)]),
    providerExecuted: dice.pick([undefined, undefined, true]),
    callProviderMetadata: dice.pick(SIGNED),
    input: dice.pick([{}, "text", null, [1], { [dice.pick(TEXTS)]: dice.pick(TEXTS) }]),
    ...dice.pick([
      { state: "output-available", output: dice.pick([...TEXTS, null, { deep: [dice.pick(TEXTS)] }, file().url]) },
      { state: "output-error", errorText: dice.pick(TEXTS) },
      { state: "input-available" },
    ]),
  });
  const PARTS = {
    user: [() => text("text"), file],
    system: [() => text("text")],
    assistant: [() => text("text"), () => text("reasoning"), call, call, file, () => ({ type: "step-start" })],
  };
  return Array.from({ length: 1 + dice.below(10) }, (_, index) => {
    const role = dice.pick(["user", "user", "assistant", "assistant", "assistant", "system"]);
    return {
      id: `odd${index}`,
      role,
      parts: Array.from({ length: 1 + dice.below(4) }, () => dice.pick(PARTS[role])()),
    };
  });
}
