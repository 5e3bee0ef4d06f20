export type { Scorer } from "../tasks/scoring.ts";
export { datasets } from "./datasets.ts";
export type { Eval } from "./definition.ts";
export { evals } from "./operations.ts";
export { scorer, scorers } from "./scorers.ts";
export { scores } from "./scores.ts";
