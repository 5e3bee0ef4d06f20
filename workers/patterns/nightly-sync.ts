// A nightly sync for each tenant, through an API whose rate limit they all share.
// A rate limit counts runs, so each request is a run. Tenants take turns, so a large one cannot starve the rest.
import { env } from "cloudflare:workers";
import { chat, chats, generateText, NonRetryableError, RetryAfterError, schedules, step, task } from "stint";
import { z } from "zod";
import { model } from "./model.ts";
import { standInCrm } from "./stand-ins/crm.ts";

const tenantId = z
  .string()
  .trim()
  .regex(/^[\w-]{1,64}$/, "Use up to 64 letters, digits and dashes")
  .default("demo");
const page = z.object({ contacts: z.array(z.looseObject({ id: z.string() })), next: z.string().nullable() });
const chatOf = (tenantId: string) => `sync-${tenantId}`;

async function fetchPage(tenantId: string, cursor: string, signal: AbortSignal) {
  const path = `/tenants/${tenantId}/contacts?${new URLSearchParams({ cursor })}`;
  const init = { headers: { authorization: `Bearer ${env.CRM_TOKEN}` }, signal };
  const response = await (env.CRM_URL ? fetch(env.CRM_URL + path, init) : standInCrm.request(path));
  if (response.ok) return page.parse(await response.json());

  const problem = `The CRM answered ${response.status}.`;
  const seconds = Number(response.headers.get("retry-after")) || 60;
  if (response.status === 429) throw new RetryAfterError(problem, { seconds });
  throw response.status < 500 ? new NonRetryableError(problem) : new Error(problem);
}

export const syncPage = task({
  id: "sync-page",
  description: "A worker for nightly-sync: copy one page of a tenant's contacts",
  schema: z.object({ tenantId, cursor: z.string().default("") }),
  rateLimit: { limit: 2, per: "1s" },
  retry: { maxAttempts: 5 },
  run: ({ tenantId, cursor }) =>
    step(
      "copy",
      async ({ signal }) => {
        const { contacts, next } = await fetchPage(tenantId, cursor, signal);
        // Each is put under its own id, so doing this twice is harmless.
        await Promise.all(contacts.map((one) => env.CONTACTS.put(`${tenantId}/${one.id}`, JSON.stringify(one))));
        return { copied: contacts.length, next };
      },
      { timeout: "1m" },
    ),
});

export const nightlySync = schedules.task({
  id: "nightly-sync",
  description: "Copy the contacts of the tenant in externalId, and post a summary in the chat sync-<tenant>",
  async run({ externalId }) {
    const tenant = tenantId.parse(externalId);
    const totals: { contacts: number; pages: number; error?: string } = { contacts: 0, pages: 0 };
    for (let cursor: string | null = ""; cursor !== null; ) {
      const result = await syncPage.triggerAndWait({ tenantId: tenant, cursor }, { concurrencyKey: tenant });
      if (!result.ok) {
        totals.error = result.error.message;
        break;
      }
      totals.contacts += result.output.copied;
      totals.pages++;
      cursor = result.output.next;
    }

    const { text } = await generateText({
      model: model(),
      instructions: "Tell the customer in one sentence how their nightly sync went.",
      prompt: JSON.stringify(totals),
    });
    await chats.create({ id: chatOf(tenant), agent: syncAssistant.id, owner: tenant, title: `Sync of ${tenant}` });
    await chats.append(chatOf(tenant), { text });
    if (totals.error) throw new NonRetryableError(totals.error); // the tenant knows, and this tells your alerts
    return { chatId: chatOf(tenant), ...totals };
  },
});

export const enrolTenant = task({
  id: "enrol-tenant",
  description: "Nightly sync: schedule one for a tenant, at 03:00 in its own time zone",
  schema: z.object({ tenantId, timezone: z.string().default("Europe/Paris") }),
  async run({ tenantId, timezone }) {
    const { id, nextRun } = await schedules.create({
      task: nightlySync.id,
      cron: "0 3 * * *",
      timezone,
      externalId: tenantId,
      deduplicationKey: `sync-${tenantId}`, // enrolling again changes the schedule, and adds none
      overlap: "skip",
    });
    return { scheduleId: id, nextRun };
  },
});

export const syncAssistant = chat.agent({
  id: "sync-assistant",
  description: "Answers in the chats that nightly-sync posts to, such as sync-demo",
  run: ({ messages, streamText }) =>
    streamText({ model: model(), instructions: "Answer from the reports of nightly syncs in this chat.", messages }),
});
