// Both sides' own transports, to be bundled: Node cannot import Stint's from source, nor the peer's from another folder.
export { WebSocketChatTransport } from "agents/chat/transport";
export { StintChatTransport } from "stint/client";
