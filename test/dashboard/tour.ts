import { until } from "./shop.ts";

/** Gives the shop one of everything, and returns each page's address with some text that it shows once it has loaded. */
export async function prepareTour(shop) {
  const evaluate = async (options) => {
    const { id } = await shop.post("/evals", { eval: "support", ...options });
    await until(async () => (await shop.get(`/evals/${id}`)).status !== "running");
    return id;
  };
  const { code } = await shop.get("/prompts/support");
  const content = code.content.replace(/Explain.*/, "Be brief, and give the day of delivery.");
  const { override } = await shop.call("PUT", "/prompts/support/override", {
    content,
    percentage: 25,
    reason: "Replies were too long",
  });

  const [held, failed, chat, evalId] = await Promise.all([
    shop.hold(),
    shop.finish("fulfil-order", { orderId: "1187", carrier: "dhl" }, { tags: ["eu", "web"] }),
    shop.chat(["What is your returns policy?", "My tent is torn. Please refund order 1042"], {
      title: "Torn flysheet on order 1042",
      owner: "customer-4821",
      tenant: "trailhead",
      tags: ["refund"],
    }),
    evaluate({ label: "main" }).then((baseline) =>
      evaluate({ label: "shorter replies", baseline, prompts: { support: override.version } }),
    ),
    shop.trigger("pay-supplier", {
      supplier: "Northfell Textiles",
      invoice: "INV-2291",
      amount: 12_480,
      currency: "GBP",
    }),
    shop.post("/schedules", {
      task: "usage-report",
      cron: "30 6 1 * *",
      timezone: "America/New_York",
      externalId: "tenant-17",
    }),
    shop.post("/keys", { name: "ci", role: "operator", expiresIn: "90d" }),
    shop.post("/keys", { name: "support-desk", role: "approver" }),
    shop.post("/alerts/destinations", {
      type: "webhook",
      name: "On-call",
      url: "https://pager.example/hook",
      enabled: false,
    }),
    shop.post("/datasets/regressions/cases", {
      cases: [{ id: "late", input: "Where is order 1044?", expected: "delivered" }],
    }),
  ]);
  const { fingerprint } = await until(async () => (await shop.get("/errors?task=fulfil-order")).data[0]);
  const call = await until(
    async () => (await shop.get(`/chats/${chat}/trace`)).data.filter(({ kind }) => kind === "llm")[1],
  );

  return {
    overview: ["/", "CarrierError"],
    approvals: ["/approvals", "torn flysheet"],
    runs: ["/runs", "503 Service Unavailable"],
    run: [`/runs/${failed}`, "attempt 3"],
    "held-run": [`/runs/${held}`, "1 earlier call"],
    tasks: ["/tasks", "Charge, confirm and ship"],
    task: ["/tasks/fulfil-order", "Takes new runs"],
    queues: ["/queues", "supplier-api"],
    schedules: ["/schedules", "tenant-17"],
    sessions: ["/sessions", "Torn flysheet"],
    session: [`/sessions/${chat}`, "Will run with"],
    "model-call": [`/sessions/${chat}?tab=trace&span=${call.id}`, "Calls lookupOrder"],
    playground: ["/playground", "This is a real session"],
    prompts: ["/prompts", "Override v2"],
    prompt: ["/prompts/support", "brief"],
    evals: ["/evals", "shorter replies"],
    eval: [`/evals/${evalId}`, "delivery-day"],
    "eval-case": [`/evals/${evalId}?case=returns`, "Print the label"],
    dataset: ["/evals/datasets/regressions", "Where is order 1044?"],
    errors: ["/errors", "CarrierError"],
    error: [`/errors/${fingerprint}`, "Latest message"],
    logs: ["/logs", "Charged the card"],
    query: ["/query", "acme-large"],
    tenants: ["/tenants", "trailhead"],
    tenant: ["/tenants/trailhead", "customer-4821"],
    keys: ["/settings", "support-desk"],
    alerts: ["/settings?tab=alerts", "On-call"],
    audit: ["/settings?tab=audit", "key.create"],
  };
}

/** Goes there as a link would, without loading the app again. */
export async function visit(page, [path, text]) {
  if (page.url() === "about:blank") await page.open(path);
  else await page.evaluate((path) => history.pushState(null, "", `/ops/dashboard${path}`), path);
  await page.getByText(text).filter({ visible: true }).first().waitFor();
  await page.locator(".loading").first().waitFor({ state: "detached" });
}
