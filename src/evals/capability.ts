import type { Capability } from "../capability/capability.ts";
import { Catalog } from "./catalog.ts";
import { datasetOperations } from "./datasets.ts";
import { appEvals } from "./definition.ts";
import { isolation } from "./isolation.ts";
import { scoreRun, scoreTurn } from "./live.ts";
import { evalOperations } from "./operations.ts";
import { Report } from "./report.ts";
import { scoreOperations } from "./scores.ts";
import { evalTasks } from "./tasks.ts";
import { trialModelMiddleware, trialToolMiddleware } from "./trial-tools.ts";

export const evalCapability: Capability = {
  name: "evals",
  settings: [appEvals],
  operations: { evals: evalOperations, datasets: datasetOperations, scores: scoreOperations },
  tasks: () => evalTasks,
  objects: { evals: Catalog, "eval-reports": Report },
  ...isolation,
  modelMiddleware: trialModelMiddleware,
  toolMiddleware: trialToolMiddleware,
  onRunEnd: scoreRun,
  onTurnEnd: scoreTurn,
};
