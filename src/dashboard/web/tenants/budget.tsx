import { Pencil, Undo2 } from "lucide-react";
import { useState } from "react";
import { api } from "../api/client.ts";
import type { TenantBudget } from "../api/types.ts";
import type { FormValues } from "../lib/form.ts";
import { FormAction } from "../ui/actions.tsx";
import { Input, Select } from "../ui/fields.tsx";

const PERIODS = [
  ["day", "Day"],
  ["week", "Week, from Monday"],
  ["month", "Month"],
] as const;

const settingsOf = ({ usd, per, timeZone }: TenantBudget) => JSON.stringify([usd, per, timeZone]);

export function BudgetActions({ budget }: { budget: TenantBudget }) {
  const { tenant } = budget;
  async function save(form: FormValues) {
    if (settingsOf(await api.budgets.retrieve(tenant)) !== form.raw("opened"))
      throw new Error("Someone has changed this budget since you opened it. Cancel, and edit it again.");
    const per = form.raw("per") as TenantBudget["per"];
    await api.budgets.set(tenant, { usd: Number(form.number("usd")), per, timeZone: form.text("timeZone") });
  }
  return (
    <>
      <FormAction
        route="PUT /v1/tenants/{id}/budget"
        label={budget.usd === null ? "Set a budget" : "Edit budget"}
        icon={Pencil}
        title={`Budget of ${tenant}`}
        submit="Save"
        done="Saved the budget"
        run={save}
      >
        <Fields budget={budget} />
      </FormAction>
      {budget.source === "tenant" && (
        <FormAction
          route="DELETE /v1/tenants/{id}/budget"
          label="Use the default"
          icon={Undo2}
          title={`Remove the budget of ${tenant}?`}
          submit="Remove"
          done="Removed the budget"
          run={() => api.budgets.remove(tenant)}
        >
          <p>It goes back to the app's default. If the app has none, nothing caps this tenant's spending.</p>
        </FormAction>
      )}
    </>
  );
}

function Fields({ budget }: { budget: TenantBudget }) {
  const [opened] = useState(budget);
  return (
    <>
      <input type="hidden" name="opened" value={settingsOf(opened)} />
      <div className="pair">
        <Input required name="usd" type="number" step="any" label="US dollars" defaultValue={opened.usd ?? ""} />
        <Select name="per" label="Per" options={PERIODS} defaultValue={opened.per} />
      </div>
      <Input name="timeZone" label="Time zone" defaultValue={opened.timeZone} hint="It renews at midnight there." />
    </>
  );
}
