import { z } from "@hono/zod-openapi";
import type { UIMessage } from "ai";
import { callChat } from "../chat/calls.ts";
import { answerOf } from "../chat/message/parts.ts";
import { identifier } from "../chat/requests.ts";
import { type Json, toJson } from "../engine/json.ts";
import { journaled } from "../engine/step.ts";
import { decode } from "../engine/values.ts";
import { anyJson, cursorAfter, type Page, readCursor } from "../platform/http.ts";
import { checkInput } from "../platform/input.ts";
import { requireRunView } from "../tasks/control.ts";
import { callRun } from "../tasks/protocol.ts";
import { positionIn } from "./api.ts";
import { badDataset, type Case, caseFields, type GivenCase, MAX_CASES, readCases } from "./cases.ts";
import { catalog } from "./catalog.ts";
import { readFile } from "./files.ts";
import { type DatasetResource, datasetId, paging } from "./resources.ts";

/** Of a chat, the reply and the messages before it. */
const MAX_SAVED_MESSAGES = 51;

type Paging = z.output<typeof paging>;

export const addBody = z.strictObject({ cases: z.array(anyJson).max(MAX_CASES) });
export const saveBody = caseFields.omit({ input: true }).extend({
  from: z.union(
    [z.strictObject({ runId: identifier }), z.strictObject({ chatId: identifier, messageId: identifier })],
    "Expected { runId }, or { chatId, messageId } with an assistant message's id",
  ),
});
type SaveOptions = z.infer<typeof saveBody>;

export async function listDatasets({ limit, cursor }: Paging): Promise<Page<DatasetResource>> {
  const rows = await catalog.datasets(cursor === undefined ? "" : readCursor(cursor, z.string()), limit + 1);
  return { data: rows.slice(0, limit), nextCursor: cursorAfter(rows, limit, ({ id }) => id) };
}

export async function listCases(id: string, { limit, cursor }: Paging): Promise<Page<Case>> {
  const start = positionIn(cursor) ?? 0;
  const cases = await catalog.cases(id, start, start + limit + 1);
  return { data: cases.slice(0, limit), nextCursor: cursorAfter(cases, limit, () => start + limit) };
}

/** What the run or turn gave is what the case expects, unless the caller knows better. */
export async function saveCase(id: string, { from, ...given }: SaveOptions): Promise<Case> {
  const seen = "runId" in from ? await fromRun(from.runId) : await fromTurn(from.chatId, from.messageId);
  const cases = readCases([{ ...seen, ...given, metadata: { ...from, ...given.metadata } }], () => "The case");
  await catalog.add(id, cases);
  return cases[0] as Case;
}

async function fromRun(id: string): Promise<GivenCase> {
  const { run } = await requireRunView(id);
  if (run.task.startsWith("$"))
    throw badDataset("That is one of Stint's own runs. Save a task's run, or a chat's turn.");
  const read = async (name: "payload" | "output") => {
    const bytes = await callRun(id, (object) => object.content(name));
    return bytes && toJson(decode(bytes));
  };
  return { id, input: await read("payload"), expected: await read("output"), clientData: run.parent?.clientData };
}

async function fromTurn(chatId: string, id: string): Promise<GivenCase> {
  const messages = await new Response(await callChat(chatId, (chat) => chat.exchange(id, MAX_SAVED_MESSAGES))).json<
    UIMessage[]
  >();
  const reply = messages.pop() as UIMessage;
  const asked = messages.at(-1);
  if (asked?.role !== "user") throw badDataset("That message does not answer a user's. Save a reply that does.");
  const justText = messages.length === 1 && asked.parts.every(({ type }) => type === "text");
  // Some providers refuse a conversation that the assistant opens.
  const input = justText ? answerOf(asked) : messages.slice(messages.findIndex(({ role }) => role === "user"));
  return { id, input, expected: answerOf(reply) };
}

const named = (id: string) => checkInput(datasetId, id);
const casesIn = (cases: GivenCase[]) => readCases(checkInput(addBody, { cases: toJson(cases) }).cases as Json[]);

export const datasets = {
  list: (query: Partial<Paging> = {}): Promise<Page<DatasetResource>> =>
    journaled("datasets.list", () => listDatasets(checkInput(paging, query))),

  retrieve: (id: string): Promise<DatasetResource> => journaled("datasets.retrieve", () => catalog.dataset(named(id))),

  cases: (id: string, query: Partial<Paging> = {}): Promise<Page<Case>> =>
    journaled("datasets.cases", () => listCases(named(id), checkInput(paging, query))),

  /** Creates or replaces it, from cases, or from a file of CSV or JSON Lines. */
  upload: (id: string, content: GivenCase[] | string | Uint8Array): Promise<DatasetResource> =>
    journaled("datasets.upload", () =>
      catalog.replace(
        named(id),
        typeof content === "string" || content instanceof Uint8Array ? readFile(content) : casesIn(content),
      ),
    ),

  /** Creates it if need be. A case replaces the one that has its id. */
  add: (id: string, cases: GivenCase[]): Promise<DatasetResource> =>
    journaled("datasets.add", () => catalog.add(named(id), casesIn(cases))),

  /** Adds a copy of a real run or turn. Erasing the original leaves the copy. */
  save: (id: string, options: SaveOptions): Promise<Case> =>
    journaled("datasets.save", () => saveCase(named(id), checkInput(saveBody, toJson(options)))),

  removeCase: (id: string, caseId: string): Promise<DatasetResource> =>
    journaled("datasets.removeCase", () => catalog.removeCase(named(id), caseId)),

  delete: (id: string): Promise<void> => journaled("datasets.delete", () => catalog.removeDataset(named(id))),
};
