import { quote } from "../engine/stint-error.ts";
import type { Case } from "./cases.ts";
import type { Trial } from "./isolation.ts";

const MAX_NAMED = 20;

type Naming = Pick<Trial, "mocks" | "mockedBy"> & { liveTools?: string[] };

/** Tools are known only call by call, so each call tells the eval's report which it had, and which were kept from running. */
export interface ToolNotes {
  offered: string[];
  blocked: string[];
}

export function mockNames({ mocks = {}, mockedBy }: Pick<Trial, "mocks" | "mockedBy">): string[] {
  return [...Object.keys(mocks), ...(mockedBy?.tools ?? [])];
}

/** What is wrong, if an eval or its cases name a tool that is not among `tools`. */
export function unknownTools(plan: Naming, cases: Case[], tools: string[]): string | null {
  const unknown = (names: string[]) => [...new Set(names)].filter((name) => !tools.includes(name));
  const list = (names: string[]) => names.slice(0, MAX_NAMED).map(quote).join(", ");
  const [mocks, live] = [unknown([plan, ...cases].flatMap(mockNames)), unknown(plan.liveTools ?? [])];
  const wrong = [mocks.length > 0 && `${list(mocks)} in mocks`, live.length > 0 && `${list(live)} in liveTools`];
  if (!wrong.some(Boolean)) return null;
  return `No tool matches ${wrong.filter(Boolean).join(", or ")}. Correct each name, or remove it. The eval's model calls have these tools: ${list(tools) || "none"}.`;
}
