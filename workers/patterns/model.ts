import type { LanguageModel } from "ai";
import { chooseModel } from "../support/model.ts";
import { standInModel } from "./stand-ins/model.ts";

/** The provider that is configured, as for the reference app. Without one, a script that is not an AI. */
export function model(): LanguageModel {
  const chosen = chooseModel();
  return chosen.offline ? standInModel : chosen.model;
}
