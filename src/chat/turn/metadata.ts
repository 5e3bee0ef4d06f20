import { isDeepEqualData, type TextStreamPart, type ToolSet } from "ai";
import { asError } from "../../engine/errors.ts";
import { type Json, toJson } from "../../engine/json.ts";
import { currentScope, type Scope } from "../../engine/scope.ts";
import type { AgentDefinition, MetadataArguments } from "../definition.ts";
import { checkSize } from "../requests.ts";
import type { MetadataState } from "../state.ts";

const MAX_BYTES = 16 * 1024;

type Part = TextStreamPart<ToolSet>;
type Metadata = MetadataState["value"];

/** The parts that every replay has, in the same number. Deltas are merged, and a failed attempt's are gone. */
const MILESTONES = new Set<Part["type"]>([
  "start",
  "start-step",
  "tool-call",
  "tool-result",
  "tool-error",
  "tool-approval-request",
  "tool-approval-response",
  "tool-output-denied",
  "finish-step",
  "finish",
]);

/** A provider's own tools, like a tool's progress, may belong to an attempt that no replay has. */
function isMilestone(part: Part): boolean {
  const { preliminary, providerExecuted } = part as { preliminary?: boolean; providerExecuted?: boolean };
  return MILESTONES.has(part.type) && !preliminary && !providerExecuted;
}

/**
 * A listener for one execution's parts, which asks the agent's `messageMetadata` about each. A replay passes over
 * those that have had their say, so a time taken at the start stands, and a sum counts each step once.
 */
export function collectMetadata(
  { messageMetadata }: AgentDefinition,
  sender: Omit<MetadataArguments, "part" | "metadata">,
  stored: MetadataState | undefined,
  onChange: (state: MetadataState) => void,
): ((part: Part) => void) | undefined {
  if (!messageMetadata) return undefined;
  const { emitter } = (currentScope() as Scope).caller;
  const through = stored?.through ?? 0;
  let value = stored?.value;
  let passed = 0;
  /** The value has something from a part that no milestone has followed yet. */
  let ahead = false;
  let warned = false;

  const withPart = (part: Part) => {
    try {
      return merged(value, messageMetadata({ ...structuredClone({ ...sender, metadata: value }), part }));
    } catch (error) {
      // The reply is worth more than its metadata.
      if (!warned) emitter.flag("$metadata", `messageMetadata failed, and was passed over: ${asError(error).message}`);
      warned = true;
      return value;
    }
  };

  return (part) => {
    const milestone = isMilestone(part);
    const heard = passed < through;
    if (milestone) passed++;
    if (heard) return;
    const next = withPart(part);
    const changed = !isDeepEqualData(next, value);
    if (changed) value = next;
    if (!value || !(changed || (milestone && ahead))) return;
    ahead = !milestone;
    onChange({ value, through: passed });
  };
}

function merged(value: Metadata | undefined, given: unknown): Metadata | undefined {
  if (given === undefined || given === null) return value;
  const change = given instanceof Promise ? null : toJson(given);
  if (!isObject(change)) throw new Error("It must return an object or nothing, and cannot be async.");
  const result = merge(value ?? {}, change);
  checkSize("A message's metadata", result, MAX_BYTES, "16 KiB. Put more in a data part");
  return result;
}

/** As the SDK's client merges it, so that every copy ends the same. */
function merge(base: Metadata, change: Metadata): Metadata {
  const result = { ...base };
  for (const [name, value] of Object.entries(change)) {
    if (["__proto__", "constructor", "prototype"].includes(name)) continue;
    const before = base[name];
    result[name] = isObject(value) ? merge(isObject(before) ? before : {}, value) : value;
  }
  return result;
}

function isObject(value: Json | undefined): value is Metadata {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
