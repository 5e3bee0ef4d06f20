// A refund that a manager approves while the customer goes on chatting.
// An approval on the tool would hold the chat up. So the tool starts a task and returns, and the task does the waiting.
import { isStepCount, tool } from "ai";
import { chat, chats, logger, step, task, wait } from "stint";
import { z } from "zod";
import { findOrder } from "../support/shop.ts";
import { model } from "./model.ts";

const OUTCOMES = {
  approved: "A manager has approved the refund",
  denied: "A manager has declined the refund",
  expired: "No manager answered in time about the refund",
};

export const refund = task({
  id: "refund",
  description: "Wait for a manager to approve a refund, pay it, and tell the customer's chat",
  schema: z.object({
    orderId: z.string().default("1042"),
    reason: z.string().max(1000).default("It arrived broken"),
    chatId: z.string().optional().describe("Where to post the outcome"),
  }),
  async run({ orderId, reason, chatId }) {
    const { item, total } = await step("look up", () => findOrder(orderId));
    const { status } = await wait.forApproval({
      name: "refund",
      input: { orderId, item, total, reason },
      approver: "operator", // never the customer's own token
      timeout: "3d",
    });
    // No money moves in this example. A real one would pay under the order's id, so that no order is paid twice.
    if (status === "approved") await step("pay", () => logger.info("Refunding", { orderId, total }));
    if (chatId) await chats.append(chatId, { text: `${OUTCOMES[status]} of $${total} for order ${orderId}.` });
    return { status };
  },
});

export const refundDesk = chat.agent({
  id: "refund-desk",
  description: 'A manager approves while the chat goes on. Try "Refund order 1042", then answer it under approvals',
  run({ messages, streamText, chatId }) {
    const requestRefund = tool({
      description: "Ask a manager to refund an order",
      inputSchema: z.object({ orderId: z.string(), reason: z.string().max(1000) }),
      async execute(input) {
        const { orderId } = findOrder(input.orderId); // your own would look only among the orders of `auth.subject`
        await refund.trigger(
          { orderId, reason: input.reason, chatId },
          { idempotencyKey: `${chatId} ${orderId}`, idempotencyKeyScope: "global" }, // asking twice asks once
        );
        return "A manager is asked once for each order, and the decision is posted in this chat.";
      },
    });
    return streamText({
      model: model(),
      instructions: "You help a shop's customers. Only a manager can grant a refund, so never promise one.",
      messages,
      stopWhen: isStepCount(5),
      tools: { requestRefund },
    });
  },
});
