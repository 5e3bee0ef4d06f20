import { currentScope } from "./scope.ts";
import { quote, StintError } from "./stint-error.ts";

const MAX_ID_LENGTH = 256;

/**
 * Marks an edit that work in flight must not take up half way. False for a run or a response that older code took past
 * this point, and true for all others. The first answer for an `id` stands for the rest of that work.
 */
export function changed(id: string): boolean {
  if (typeof id !== "string" || id.length === 0 || id.length > MAX_ID_LENGTH) {
    const message = `changed() takes a name for the edit, of 1 to ${MAX_ID_LENGTH} characters, not ${quote(String(id))}.`;
    throw new StintError("invalid_call", message);
  }
  const scope = currentScope();
  // A step's body, like code outside any run, is never replayed.
  return !scope || scope.step !== undefined || scope.caller.path.changed(id);
}
