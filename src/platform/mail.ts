import type { Attributes } from "../engine/journal.ts";
import { type Answer, callObject } from "./calls.ts";
import type { Courier, Letter } from "./outbox.ts";
import { type Address, type Owner, parseAddress } from "./owner.ts";

/** Starts a run. The letter's value is the payload. */
export interface Start {
  type: "start";
  runId: string;
  task: string;
  auth: Owner["auth"];
  scheduleId?: string;
  parent?: Omit<Owner, "auth"> & {
    spanId: string;
    /** The journal entry that waits for the result, if one does. */
    awaits?: { journalId: string; key: string };
  };
}

export interface Cancel {
  type: "cancel";
}

/** Tells a waiting parent how its subtask ended. The letter's value is the output or the error. */
export interface Result {
  type: "result";
  journalId: string;
  key: string;
  ok: boolean;
  attributes: Attributes;
}

/** What objects send each other. Two deployments may be live at once, so change these shapes only by adding. */
export type Mail = Start | Cancel | Result;

interface Receiver {
  /** Stores the letters and answers. The work goes on from the receiver's alarm, so calls never nest or cycle. */
  receive(letters: Letter<Mail>[]): Promise<Answer<void>>;
  /** Does whatever is due, as its alarm would. */
  wake(): Promise<Answer<void>>;
}

function callAddress(address: string, invoke: (stub: Receiver) => Promise<Answer<void>>): Promise<void> {
  const { kind, id } = parseAddress(address);
  return callObject(kind === "run" ? "StintRun" : "StintChat", id, invoke);
}

export function sendMail(address: string, letters: Letter<Mail>[]): Promise<void> {
  return callAddress(address, (stub) => stub.receive(letters));
}

export function wakeObject(address: Address): Promise<void> {
  return callAddress(address, (stub) => stub.wake());
}

export const mailCourier: Courier = {
  delayMs: 0,
  deliver: (address, letters) => sendMail(address, letters as Letter<Mail>[]),
};
