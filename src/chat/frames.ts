import { z } from "zod";
import { checkInput, checkNesting, MAX_REQUEST_BYTES, parseJson, requestTooLarge } from "../platform/input.ts";
import { type Intent, readIntent, sendBody } from "./requests.ts";

const envelope = z.looseObject({
  type: z.enum(["send", "resume", "abort"]),
  requestId: z.string().min(1).max(128),
  body: z.looseObject({ clientData: z.unknown().optional() }).optional(),
});

export type ClientFrame = { requestId: string } & ({ type: "send"; intent: Intent } | { type: "resume" | "abort" });

/** Reads a frame of the AI SDK's WebSocket chat protocol. */
export function readFrame(text: string): ClientFrame {
  if (text.length > MAX_REQUEST_BYTES) throw requestTooLarge();
  checkNesting(text);
  const frame = checkInput(envelope, parseJson(text, "The frame"));
  const { type, requestId } = frame;
  if (type !== "send") return { type, requestId };
  return {
    type,
    requestId,
    intent: readIntent(checkInput(sendBody, { ...frame, clientData: frame.body?.clientData })),
  };
}

/** A refusal must name its request, or the client would wait for ever. This finds the id even in a broken frame. */
export function requestIdIn(text: string): string {
  return /"requestId"\s*:\s*"([^"\\]{1,128})"/.exec(text)?.[1] ?? "";
}
