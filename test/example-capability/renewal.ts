// Cron work and a task. The cron trigger only starts the run, which is retried and traced like any other.
import { deriveId } from "../../src/engine/ids.ts";
import { step } from "../../src/engine/step.ts";
import { encodeTrusted } from "../../src/engine/values.ts";
import { NOBODY } from "../../src/platform/context.ts";
import { ownTask } from "../../src/tasks/definition.ts";
import { startMessage, startNow } from "../../src/tasks/starting.ts";
import { quotaStore } from "./store.ts";

export const renewTask = ownTask("$quota-renewal", (day) => step("renew", () => quotaStore.renew(String(day))));

/** Called each minute. The run's id comes from the day, so only a day's first call starts one. */
export function startRenewal(time: number): Promise<string> {
  const day = new Date(time).toISOString().slice(0, 10);
  const message = startMessage(renewTask, deriveId("run", renewTask.id, day), {}, { auth: NOBODY });
  return startNow({ message, value: encodeTrusted(day) });
}
