import { expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { httpError } from "../harness/world.ts";

// Tools that the provider runs itself, such as web search or a remote MCP server's.
const app = sharedApp();
const finish = (unified) => ({
  type: "finish",
  finishReason: { unified },
  usage: { inputTokens: {}, outputTokens: {} },
});
const call = (toolCallId, toolName) => ({
  type: "tool-call",
  toolCallId,
  toolName,
  input: "{}",
  providerExecuted: true,
  dynamic: true,
});
const says = (delta) => [
  { type: "text-start", id: "0" },
  { type: "text-delta", id: "0", delta },
  { type: "text-end", id: "0" },
  finish("stop"),
];
const asks = [
  call("dummy", "mcp.pay"),
  { type: "tool-approval-request", approvalId: "mcpr_1", toolCallId: "dummy" },
  finish("tool-calls"),
];

async function converse(...replies) {
  const chat = await app.chat([]);
  chat.plan("model", ...replies.map((reply) => (reply.status ? reply : { result: reply })));
  const tab = chat.tab("websocket", { body: { clientData: { parts: true } } });
  await tab.sendMessage({ text: "Go" });
  const lastPrompt = () =>
    chat
      .effects("model")
      .at(-1)
      .prompt.flatMap(({ content }) => content);
  return { chat, tab, lastPrompt };
}

test("an approved one whose result comes under another id is not recorded as a failure", async () => {
  const paid = [
    call("mcp_1", "mcp.pay"),
    { type: "tool-result", toolCallId: "mcp_1", toolName: "mcp.pay", result: "paid" },
  ];
  const { chat, tab } = await converse(asks, [...paid, ...says("Paid.")], says("It is paid."));
  await tab.addToolApprovalResponse({ id: "mcpr_1", approved: true });
  await expect.poll(() => tab.text).toBe("Paid.");
  await chat.agrees(tab);
  expect(JSON.stringify(tab.json)).not.toContain("output-error");

  await tab.regenerate();
  await chat.agrees(tab);
  expect([tab.text, tab.lastMessage.parts.some(({ output }) => output === "paid")]).toEqual(["It is paid.", true]);
});

test("the model call that carries its approval is made once, and no later prompt carries it again", async () => {
  const { chat, tab, lastPrompt } = await converse(asks, httpError(500), says("Let me check."));
  await chat.answer("mcpr_1", { approved: true });
  await chat.until("idle");
  expect(chat.effects("model")).toHaveLength(2);

  await tab.sendMessage({ text: "Well?" });
  expect(lastPrompt().map(({ type }) => type)).toEqual(["text", "text", "text"]);
  expect(lastPrompt()[1].text).toMatch(/mcp.pay.*outcome is unknown/);
});

test("one that is still open when its turn is superseded is not sent back without a result", async () => {
  const refund = { type: "tool-call", toolCallId: "r", toolName: "refund", input: '{"amount":1}' };
  const { tab, lastPrompt } = await converse(
    [call("search", "web_search"), refund, finish("tool-calls")],
    says("Fine."),
  );
  await tab.sendMessage({ text: "never mind" });
  expect([tab.text, lastPrompt().filter(({ providerExecuted }) => providerExecuted)]).toEqual(["Fine.", []]);
});
