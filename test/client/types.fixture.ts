// Compiled, never run, by package.test.ts.
import type { UIMessage } from "ai";
import { schedules, task } from "stint";
import { createClient, type OutputOf, type PayloadOf, type RunHandle, type TaskType } from "stint/client";
import { useRun, useStintChat, useTask } from "stint/react";
import { expectTypeOf } from "vitest";
import { z } from "zod";

const options = { token: "token" };
const stint = createClient(options);

const report = task({
  id: "report",
  schema: z.object({ topic: z.string(), pages: z.number().default(1) }),
  run: async () => ({
    at: new Date(),
    total: 1n,
    bytes: new Uint8Array(),
    byName: new Map<string, Date>(),
    seen: new Set<number>(),
    pair: [1, undefined] as [number, undefined],
    failure: new Error(),
    person: { name: "Al", message: "Hi", age: 3 },
    url: new URL("https://example.com"),
    maybe: undefined as Date | undefined,
    method() {},
  }),
});
interface Report {
  at: string;
  total: string;
  bytes: string;
  byName: [string, string][];
  seen: number[];
  pair: [number, null];
  failure: { name: string; message: string };
  person: { name: string; message: string; age: number };
  url: string;
  maybe: string | undefined;
}
const quiet = task({ id: "quiet", run: () => {} });
const dated = task({ id: "dated", run: (payload: { on: Date }) => payload.on });
const digest = schedules.task({ id: "digest", run: () => 1 });

expectTypeOf<PayloadOf<typeof report>>().toEqualTypeOf<{ topic: string; pages?: number | undefined }>();
expectTypeOf<OutputOf<typeof report>>().toEqualTypeOf<Report>();
expectTypeOf<OutputOf<typeof quiet>>().toEqualTypeOf<null>();
expectTypeOf<OutputOf<typeof digest>>().toEqualTypeOf<number>();
expectTypeOf<OutputOf<TaskType<string, Date[]>>>().toEqualTypeOf<string[]>();

const handle = await stint.tasks.trigger<typeof report>("report", { topic: "tents" }, { delay: new Date() });
expectTypeOf(handle).toEqualTypeOf<RunHandle<Report>>();
await stint.tasks.trigger<typeof quiet>("quiet", undefined);
await stint.tasks.trigger("untyped", { anything: true });
// @ts-expect-error the topic is a string
await stint.tasks.trigger<typeof report>("report", { topic: 1 });
// @ts-expect-error so it is in a batch
await stint.tasks.batchTrigger<typeof report>("report", [{ payload: {} }]);
// @ts-expect-error the task would get a string, not a Date
await stint.tasks.trigger<typeof dated>("dated", { on: new Date() });
// @ts-expect-error there is no such option
await stint.tasks.trigger("untyped", null, { dealy: "1h" });

for (const run of [await stint.runs.wait(handle), await stint.runs.retrieve<typeof report>("id")]) {
  expectTypeOf(run.output).toEqualTypeOf<Report | null>();
  if (run.status === "COMPLETED") expectTypeOf(run.output).toEqualTypeOf<Report>();
}
expectTypeOf((await stint.runs.retrieve("id")).output).toEqualTypeOf<unknown>();
for await (const event of stint.runs.subscribe(handle)) {
  if (event.type === "run") expectTypeOf(event.run.output).toEqualTypeOf<Report | null>();
}

for await (const run of stint.runs.list({ status: "FAILED" })) expectTypeOf(run.tags).toEqualTypeOf<string[]>();
for await (const approval of stint.approvals.list()) await stint.approvals.answer(approval, { approved: true });
expectTypeOf((await stint.chats.list()).nextCursor).toEqualTypeOf<string | null>();
// @ts-expect-error there is no such status
stint.runs.list({ status: "DONE" });

type Message = UIMessage<
  { at: string },
  { weather: { degrees: number } },
  { locate: { input: object; output: string } }
>;
for await (const message of stint.chats.messages<Message>("id")) expectTypeOf(message).toEqualTypeOf<Message>();

export function useHooks() {
  expectTypeOf(useRun<typeof report>("id", options).run?.output).toEqualTypeOf<Report | null | undefined>();
  // @ts-expect-error the topic is missing
  useTask<typeof report>("report", options).trigger({});

  const chat = useStintChat<Message>({
    ...options,
    agent: "support",
    chatId: "id",
    onData: ({ data }) => expectTypeOf(data).toEqualTypeOf<{ degrees: number }>(),
  });
  expectTypeOf(chat.messages).toEqualTypeOf<Message[]>();
  chat.act({ type: "rate", stars: 5 });
  chat.sendMessage({ text: "Hi", metadata: { at: "noon" } });
  // @ts-expect-error its output is a string
  chat.addToolOutput({ tool: "locate", toolCallId: "id", output: 1 });
}
