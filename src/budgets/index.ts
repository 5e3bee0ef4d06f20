import type { Capability } from "../capability/capability.ts";
import { inProcess } from "../capability/in-process.ts";
import { Account } from "./account.ts";
import { budgetOperations } from "./operations.ts";
import { type BudgetsOptions, type BudgetsPlugin, readOptions } from "./options.ts";

export type { TenantBudget } from "./operations.ts";
export type { Budget, BudgetsOptions, ModelLimit } from "./options.ts";

function plugin(options: BudgetsOptions = {}): Capability {
  const capability: BudgetsPlugin = {
    name: "budgets",
    options: readOptions(options),
    operations: { budgets: budgetOperations },
    objects: { budgets: Account },
  };
  return capability;
}

/** The plugin that caps spending on models. Its methods read and change a tenant's budget. */
export const budgets = Object.assign(plugin, inProcess("budgets", budgetOperations));
