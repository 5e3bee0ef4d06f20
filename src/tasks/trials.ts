import { currentScope } from "../engine/scope.ts";
import { StintError } from "../engine/stint-error.ts";
import type { Owner } from "../platform/owner.ts";

/** For what would set off work that knows nothing of the trial, and so would run real tools and ask real people. */
export function refuseInTrial(what: string, fix = "Mock the tool that does this."): void {
  if (!(currentScope()?.caller.owner as Owner | undefined)?.trial) return;
  throw new StintError("invalid_call", `An eval or a scorer cannot ${what}. ${fix}`);
}
