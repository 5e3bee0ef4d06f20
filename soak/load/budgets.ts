import { ENDED } from "./runs.ts";

const USD = 4;
const RUNS = 10;

/** Promise 11: a new tenant's runs all call the model at once, for more than its budget allows. */
export async function capped({ system, ledger, outside, runs }, tenant) {
  const path = `/v1/tenants/${tenant}/budget`;
  await system.insist("PUT", path, { body: { usd: USD, per: "month" } });
  const spend = async (_, index) => {
    const options = { tenant, idempotencyKey: String(index) };
    const { id } = await system.post("/v1/tasks/spender/trigger", { payload: { tenant }, options });
    runs.add(id);
    return (await system.poll(`/v1/runs/${id}`, ({ status }) => ENDED.test(status))).status;
  };
  const statuses = await Promise.all(Array.from({ length: RUNS }, spend));

  const { spent, reserved } = await system.get(path);
  const billed = outside.bills.get(tenant) ?? 0;
  const facts = { billed, spent, reserved, statuses };
  ledger.require(billed <= spent + reserved && spent + reserved <= USD, "a cap did not hold", tenant, facts);
  ledger.require(reserved === 0 || statuses.includes("CRASHED"), "a reservation leaked", tenant, facts);
  ledger.count("budgets spent");
}
