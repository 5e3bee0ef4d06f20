// A small shop's app, with something for every page of the dashboard to show.
import { env } from "cloudflare:workers";
import { customProvider, isStepCount, tool } from "ai";
import * as stint from "stint";
import { budgets } from "stint/budgets";
import { dashboard } from "stint/dashboard";
import { z } from "zod";
import { clock } from "../../src/platform/clock.ts";
import { busy, model } from "./model.ts";

export * from "stint/objects";

const { chat, logger, prompts, scorer, step, task, wait } = stint;
const order = z.object({ orderId: z.string().describe("The order's number, such as 1042") });
const retry = { maxAttempts: 3, minTimeoutInMs: env.SLOW ? 200 : 1 };

/** What the shop's other systems have been asked to do, and whether its carrier answers. */
const outside = { effects: [], carrierIsDown: true };
const effect = async (name, ms, result) => {
  await busy(ms);
  while (outside.stalled) await scheduler.wait(50);
  outside.effects.push(name);
  return result;
};

const supportPrompt = prompts.define({
  id: "support",
  description: "The instructions of the agent on the shop's help page",
  model: "large",
  settings: { temperature: 0.4 },
  content:
    "You are the support agent of {{shop}}.\nLook an order up before you refund it, and never promise a date.\nExplain the policy in full, and end by asking whether there is anything else.",
});
const receiptPrompt = prompts.define({
  id: "receipt",
  model: "small",
  content: "Thank the buyer of order {{orderId}}.",
});

const sendReceipt = task({
  id: "send-receipt",
  description: "Write and email a receipt",
  schema: order,
  async run({ orderId }) {
    const { text } = await stint.generateText({ withPrompt: await receiptPrompt.resolve({ orderId }) });
    return step("send-email", () => effect("email", 200, { delivered: true, text }));
  },
});

const fulfil = task({
  id: "fulfil-order",
  description: "Charge, confirm and ship an order",
  concurrency: { total: 20 },
  schema: order.extend({
    carrier: z.enum(["ups", "dhl", "post"]).default("ups"),
    parcels: z.number().int().min(1).default(1),
    gift: z.object({ wrap: z.boolean().optional(), card: z.object({ note: z.string().optional() }) }).optional(),
  }),
  async run({ orderId, carrier, parcels }) {
    await Promise.all([
      step("reserve-stock", () => effect("reserve", 250, { warehouse: "Leeds" })),
      step("check-fraud", () => effect("check", 400, { risk: 0.02 })),
    ]);
    const charge = await step("charge-card", () => effect(`charge ${orderId}`, 450, { amount: 249, currency: "USD" }));
    logger.info("Charged the card", { orderId, ...charge });
    await sendReceipt.triggerAndWait({ orderId });
    const book = async () => {
      await busy(250);
      if (carrier !== "dhl" || !outside.carrierIsDown) return { tracking: `1Z-${orderId}`, parcels };
      logger.warn("The carrier did not take the booking", { carrier, status: 503 });
      throw Object.assign(new Error("The carrier answered 503 Service Unavailable"), { name: "CarrierError" });
    };
    return step("book-courier", book, { retry });
  },
});

const syncStock = task({
  id: "sync-inventory",
  description: "Pull stock levels from a supplier",
  concurrency: { total: 4, perKey: 1 },
  queue: stint.queues.define({ name: "supplier-api", rateLimit: { limit: 600, per: "1m" } }),
  async run({ steps = 2, broken } = {}) {
    if (broken) throw new stint.NonRetryableError(broken);
    for (let page = 1; page <= steps; page++)
      await step(`page-${page}`, () => steps > 9 || effect("pull", 150, { items: 200 }));
    return { pages: steps };
  },
});

const payout = task({
  id: "pay-supplier",
  description: "Pay an invoice, once a person approves",
  async run(invoice) {
    const { approved } = await wait.forApproval({ name: "sendPayment", input: invoice, timeout: "3d" });
    return { paid: approved };
  },
});

const paySeveral = task({
  id: "pay-several",
  description: "Pay two pairs of invoices, each in order",
  run() {
    const ask = (amount, timeout) => wait.forApproval({ name: `pay-${amount}`, input: { amount }, timeout });
    return Promise.all([ask(220, "1h").then(() => ask(221)), ask(15).then(() => ask(16))]);
  },
});

/** `outside.renamed` stands for a deploy. */
const takeBack = task({
  id: "take-back",
  async run() {
    for (const name of ["find-order", "check-policy", "print-label", "inspect"]) await step(name, () => true);
    await step(outside.renamed ? "send-credit" : "credit", () => effect("credit", 0));
    await step("notify", () => true);
    await wait.forApproval({ name: "restock", input: {} });
  },
});

const digest = stint.schedules.task({
  id: "daily-digest",
  cron: { pattern: "0 9 * * 1-5", timezone: "Europe/Paris" },
  run() {},
});
const report = stint.schedules.task({ id: "usage-report", description: "Email a tenant its usage", run() {} });

const concise = scorer({ name: "concise", score: ({ output }) => output.length < 120 });

const support = chat.agent({
  id: "support",
  description: "Answers questions about orders and returns",
  retry: { maxAttempts: 1 },
  scorers: [concise],
  messageMetadata: ({ part }) => (part.type === "finish" ? { stoppedBy: part.finishReason } : undefined),
  run: async ({ messages, streamText }) =>
    streamText({
      withPrompt: await supportPrompt.resolve({ shop: "an outdoor shop" }),
      messages,
      stopWhen: isStepCount(5),
      tools: {
        lookupOrder: tool({
          inputSchema: order,
          execute: () =>
            outside.stalled ? new Promise(() => {}) : effect("lookup", 120, { item: "Ridge 2 tent", total: 249 }),
        }),
        refund: tool({
          inputSchema: order.extend({ amount: z.number(), reason: z.string() }),
          execute: ({ orderId }) => effect(`refund ${orderId}`, 300, { receipt: "R-77A1" }),
        }),
      },
      toolApproval: { refund: "user-approval" },
    }),
});

// The expected answers are model-labelled.
const supportEval = stint.evals.define({
  id: "support",
  target: support,
  scorers: [stint.scorers.contains(), concise],
  liveTools: ["lookupOrder"],
  dataset: [
    { id: "returns", input: "How long do I have to return something?", expected: "60 days" },
    { id: "delivery-day", input: "When did order 1043 arrive?", expected: "Monday" },
    { id: "status", input: "Where is order 1044?", expected: "delivered" },
    { id: "full-refund", input: "Do I get all of my money back?", expected: "full" },
  ],
});

env.STINT_EMAIL = { send() {} };

const app = stint.createApp({
  basePath: "/ops",
  agents: [support],
  tasks: [fulfil, sendReceipt, syncStock, payout, paySeveral, takeBack, digest, report],
  prompts: [supportPrompt, receiptPrompt],
  evals: [supportEval],
  models: customProvider({ languageModels: { large: model("acme-large"), small: model("acme-small") } }),
  prices: { "acme-large": { input: 5, cachedInput: 0.5, output: 25 }, "acme-small": { input: 1, output: 5 } },
  plugins: [dashboard(), ...(env.BUDGETS ? [budgets(env.BUDGETS)] : [])],
});

export default {
  ...app,
  async fetch(request, env, ctx) {
    if (new URL(request.url).pathname !== "/outside") return app.fetch(request, env, ctx);
    const { skew = clock.skew, ...changes } = await request.json();
    clock.skew = skew;
    return Response.json(Object.assign(outside, changes));
  },
};
