// The tests' Worker, with a task that manages alerts from inside a run.
import { alerts, task, wait } from "stint";
import { deploy } from "../worker/deployed.ts";

export * from "../worker/index.ts";
export { default } from "../worker/index.ts";

const onboard = task({
  id: "onboard",
  async run({ url }) {
    const { id, secret } = await alerts.create({ type: "webhook", name: "Tenant", url });
    await wait.for("1d");
    return { id, reversed: [...secret].reverse().join(""), test: await alerts.test(id) };
  },
});

deploy({ tasks: [onboard] });
