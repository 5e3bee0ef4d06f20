import { useChat } from "@ai-sdk/react";
import {
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type UIMessage,
  WebSocketChatTransport,
} from "ai";
import { useEffect, useState } from "react";
import { getMessages, getSession } from "./server.ts";

const RECONNECT_MS = 1000;

/** The AI SDK's stock hook and transport, plus reconnecting when the connection drops. */
export function useSupportChat(chatId: string, history: UIMessage[]) {
  const [transport] = useState(
    () =>
      new WebSocketChatTransport({
        url: `/v1/agents/support/chat/${encodeURIComponent(chatId)}/ws`,
        params: async () => ({ token: (await getSession()).token }),
      }),
  );
  const chat = useChat({
    id: chatId,
    messages: history,
    transport,
    resume: true,
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });

  const { error, messages, sendMessage, setMessages, resumeStream } = chat;
  // The transport reports every network failure as a TypeError.
  const reconnecting = error instanceof TypeError || Boolean(error?.message.includes("token has expired"));
  const last = messages.at(-1);
  const unacknowledged =
    last?.role === "user" || last?.parts.some((part) => isToolUIPart(part) && part.state === "approval-responded");

  // biome-ignore lint/correctness/useExhaustiveDependencies: each new `error` is a failed try, which calls for another
  useEffect(() => {
    if (!reconnecting) return;
    const timer = setTimeout(async () => {
      // Sending again is safe: the server knows a message or an answer that it already has.
      if (unacknowledged) return sendMessage();
      await getMessages(chatId).then(setMessages, () => {});
      await resumeStream();
    }, RECONNECT_MS);
    return () => clearTimeout(timer);
  }, [error, reconnecting, unacknowledged, chatId, sendMessage, setMessages, resumeStream]);

  return { ...chat, reconnecting };
}
