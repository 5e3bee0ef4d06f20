import { PublicError } from "../engine/errors.ts";
import { cut } from "../engine/json.ts";
import { StintError } from "../engine/stint-error.ts";
import { redact } from "../platform/secrets.ts";

const MODEL_FAILED = "A model call failed. Please try again.";
const MAX_CHARACTERS = 4000;
const MAX_CAUSES = 16;
/** A registered symbol outlasts the journal, and stays out of the trace. */
const FROM_PROVIDER = Symbol.for("stint.fromProvider");

/** The error whose message was written for a person, be it thrown here or in a subtask at any depth. */
export function publicErrorIn(error: unknown): Error | undefined {
  if (error instanceof PublicError || (error instanceof StintError && error.code === "budget_exceeded")) return error;
  return error instanceof Error && error.name === "SubtaskError" ? publicErrorIn(error.cause) : undefined;
}

/**
 * The error as it may reach someone outside the team: itself, unless it stands for a `PublicError`, or quotes a
 * provider, whose text may hold the prompt, the account's details or part of a key.
 */
export function toPublicError(error: Error): Error {
  const meant = publicErrorIn(error);
  if (meant) return new PublicError(cut(redact(meant.message), MAX_CHARACTERS), { cause: error });

  const message = redact(String(error.message));
  for (const cause of causesOf(error).filter(isFromProvider)) {
    // Only its start, since a long message is cut when it is stored.
    const quoted = redact(String(cause.message)).slice(0, 200);
    const at = quoted ? message.indexOf(quoted) : -1;
    if (at !== -1) return new Error(message.slice(0, at) + MODEL_FAILED, { cause: error });
  }
  return error;
}

function causesOf(error: unknown, depth = 0): Error[] {
  // The model needs to hear what was wrong with its own tool call, and the caller sees that call anyway.
  if (!(error instanceof Error) || depth >= MAX_CAUSES || error.name === "AI_InvalidToolInputError") return [];
  return [error, ...causesOf(error.cause, depth + 1)];
}

function isFromProvider(error: Error): boolean {
  return /^(AI_(?!NoSuchTool|ToolCallRepair)|Gateway\w+Error)/.test(error.name) || FROM_PROVIDER in error;
}

/** For a provider that throws errors of its own kind, as a binding does. */
export function markFromProvider<Thrown>(error: Thrown): Thrown {
  if (error instanceof Error && !(error instanceof StintError)) Reflect.set(error, FROM_PROVIDER, true);
  return error;
}
