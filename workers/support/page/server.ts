import type { UIMessage } from "ai";

export interface Session {
  token: string;
  model: { label: string; offline: boolean };
}

export interface Digest {
  at: string;
  chats: number;
  pendingApprovals: number;
}

async function read<T>(response: Response): Promise<T> {
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

/** Tokens expire, so this is asked for each connection. */
export async function getSession(): Promise<Session> {
  return read(await fetch("/api/session", { method: "POST" }));
}

export async function getDigest(): Promise<Digest | null> {
  return read(await fetch("/api/digest"));
}

async function callChat(chatId: string, method: string, action: string): Promise<Response> {
  const headers = { authorization: `Bearer ${(await getSession()).token}` };
  return fetch(`/v1/chats/${encodeURIComponent(chatId)}/${action}`, { method, headers });
}

export async function getMessages(chatId: string): Promise<UIMessage[]> {
  const response = await callChat(chatId, "GET", "messages");
  return response.status === 404 ? [] : (await read<{ data: UIMessage[] }>(response)).data;
}

/** `useChat`'s own `stop` only hangs up. The reply would go on. */
export async function stopReply(chatId: string): Promise<void> {
  await read(await callChat(chatId, "POST", "stop"));
}
