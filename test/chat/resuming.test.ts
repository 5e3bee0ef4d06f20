import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, test } from "vitest";
import { sharedApp } from "../harness/app.ts";
import { TRANSPORTS } from "../harness/stock-client.ts";
import { callTool, gate, reasoning } from "../harness/world.ts";

const app = sharedApp();

/** A transport whose connection breaks after its `limit`th chunk, once. */
function breaking(transport, limit) {
  let chunks = 0;
  const broken = {
    dropped: false,
    resumeStreamIsReplay: true,
    close: () => transport.close?.(),
    reconnectToStream: (options) => transport.reconnectToStream(options),
    async sendMessages(options) {
      const reader = (await transport.sendMessages(options)).getReader();
      const pull = async (controller) => {
        const { done, value } = await reader.read();
        if (done) return controller.close();
        if (chunks++ !== limit) return controller.enqueue(value);
        broken.dropped = true;
        await reader.cancel();
        transport.close?.();
        controller.error(new TypeError("network connection lost"));
      };
      return new ReadableStream({ pull }, { highWaterMark: 0 });
    },
  };
  return broken;
}

describe.each(TRANSPORTS)("over %s", (kind) => {
  test("a drop after chunk k, for every k, also in a continuation, ends with the same message", async () => {
    const finals = new Set();
    let drops = 0;
    for (let dropped = true; dropped; drops++) {
      const chat = await app.chat([
        [reasoning("Check first."), "Checking. ", callTool("lookup", { order: 7 })],
        ["Found it. ", callTool("refund", { amount: 20 })],
        ["Refunded."],
      ]);
      const transport = breaking(chat.transport(kind), drops);
      const tab = chat.tab(kind, { transport, sendAutomaticallyWhen: undefined });
      const recover = () => tab.status === "error" && tab.resumeStream();
      await tab.sendMessage({ text: "Refund order 7" });
      await recover();
      await tab.answer("refund", true);
      await tab.sendMessage();
      await recover();

      await chat.agrees(tab);
      expect(chat.effects().map(({ name }) => name)).toEqual(["lookup", "refund"]);
      finals.add(JSON.stringify((await chat.messages())[1].parts).replace(/apr_\w+/, ""));
      dropped = transport.dropped;
      await tab.dispose();
    }
    expect([finals.size, drops > 25]).toEqual([1, true]);
  });

  test("a client that dropped in a continuation can send again instead of resuming", async () => {
    const pause = gate();
    const chat = await app.chat([[callTool("refund", { amount: 1 })], ["Half ", pause, "and half."]]);
    const tab = chat.tab(kind);
    await tab.sendMessage({ text: "Refund" });
    await tab.answer("refund", true);
    await expect.poll(() => tab.text).toBe("Half ");
    await tab.stop();
    pause.open();
    await tab.sendMessage();
    await chat.agrees(tab);
    expect(tab.text).toBe("Half and half.");
  });

  test("there is nothing to resume in a chat that does not exist, and asking stores nothing", async () => {
    const chat = await app.chat([]);
    const tab = chat.tab(kind);
    await tab.resumeStream();
    expect([tab.status, tab.messages]).toEqual(["ready", []]);
    expect(await app.probe(chat.address, "inspect")).toMatchObject({ rowsWritten: 0 });
  });
});

test("a tab that vanishes with no close frame disturbs neither the turn nor the other tabs", async () => {
  const pause = gate();
  const chat = await app.chat([["Before ", pause, ...Array(50).fill("after ")]]);
  const tab = chat.tab();
  tab.sendMessage({ text: "Go" });
  await pause.reached;

  const headers = {
    connection: "upgrade",
    upgrade: "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": btoa("0123456789abcdef"),
  };
  const url = `${app.url}/v1/agents/support/chat/${chat.id}/ws?token=${chat.token}`;
  const [, socket] = await once(request(url, { headers }).end(), "upgrade");
  const frame = Buffer.from('{"type":"resume","requestId":"r"}');
  socket.write(Buffer.concat([Buffer.from([0x81, 0x80 | frame.length, 0, 0, 0, 0]), frame]));
  await once(socket, "data");
  socket.resetAndDestroy();

  pause.open();
  await chat.agrees(tab);
  expect(tab.text).toHaveLength(307);
});
