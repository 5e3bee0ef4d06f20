import { currentContext, type WorkContext } from "../engine/scope.ts";
import { StintError } from "../engine/stint-error.ts";
import { capabilities } from "./capability.ts";
import type { SideEffect } from "./hooks.ts";

/** The first reason that a capability gives for this work not to have that effect. */
export function vetoOf(effect: SideEffect, context: WorkContext): string | undefined {
  return capabilities().flatMap(({ veto }) => veto?.(effect, context) ?? [])[0];
}

/** Throws if the run or turn that is executing may not have that effect. */
export function requireAllowed(effect: SideEffect): void {
  const context = currentContext();
  const reason = context && vetoOf(effect, context);
  if (reason) throw new StintError("invalid_call", reason);
}
