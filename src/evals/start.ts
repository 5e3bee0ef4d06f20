import { toMilliseconds } from "../engine/duration.ts";
import { type Json, toJson } from "../engine/json.ts";
import { quote, StintError } from "../engine/stint-error.ts";
import { encode } from "../engine/values.ts";
import { clock } from "../platform/clock.ts";
import { NOBODY } from "../platform/context.ts";
import { mapFew } from "../platform/in-order.ts";
import { appPrompts, checkFit, getPrompt } from "../prompts/definition.ts";
import { readPrompt } from "../prompts/manage.ts";
import { codeOf, storeOf } from "../prompts/store.ts";
import { startMessage, startNow } from "../tasks/starting.ts";
import { badDataset, type Case, readCases } from "./cases.ts";
import { catalog } from "./catalog.ts";
import { appEvals, type EvalDefinition, scorersFor, taskFor } from "./definition.ts";
import { readEval } from "./ending.ts";
import { type Plan, reportOf } from "./report.ts";
import type { EvalResource, StartOptions, Target } from "./resources.ts";
import { checkCases } from "./targets.ts";
import { evalTask } from "./tasks.ts";
import { unknownTools } from "./tool-names.ts";

const MAX_TRIALS = 10_000;

/** Checks everything before any model is paid. With the same `id`, a repeat finds the eval that it started. */
export async function startEval(options: StartOptions, id: string): Promise<EvalResource> {
  const definition = options.eval === undefined ? undefined : appEvals().get(options.eval);
  const [target, dataset] = [options.target ?? definition?.target, options.dataset ?? definition?.dataset];
  if (!target || !dataset) throw refusal("Name an eval in the code as `eval`, or give a target and a dataset.");
  const scorers = scorerNames(options, definition, target);
  const cases = await casesOf(dataset);
  const trials = options.trials ?? definition?.trials ?? 1;
  if (cases.length * trials > MAX_TRIALS) {
    throw new StintError(
      "too_large",
      `${cases.length} cases with ${trials} trials each are over the limit of ${MAX_TRIALS} trials. Use fewer.`,
    );
  }

  const name = definition?.id ?? Object.entries(target).flat().join(":");
  const baseline =
    options.baseline === "latest"
      ? (await catalog.evals({ name, status: "completed", limit: 1 }))[0]?.id
      : options.baseline;
  if (baseline && (await readEval(baseline)).status === "running")
    throw refusal("The baseline is still running. Wait for it, or cancel it.");
  const plan: Plan = {
    id,
    name,
    target,
    scorers,
    trials,
    label: options.label ?? null,
    definition: definition?.id ?? null,
    dataset: typeof dataset === "string" ? dataset : null,
    cases: cases.length,
    baseline: baseline ?? null,
    prompts: await pinPrompts({ ...definition?.prompts, ...options.prompts }, target),
    concurrency: options.concurrency ?? definition?.concurrency ?? 5,
    timeoutMs: toMilliseconds(options.timeout ?? definition?.timeout ?? "5m"),
    mocks: options.mocks ?? {},
    mockedBy: definition && { definition: definition.id, tools: Object.keys(definition.mocks ?? {}) },
    liveTools: (options.liveTools ?? definition?.liveTools ?? []).map((name) => name.trim()),
    createdAt: clock.now(),
  };
  // Any other target's tools are known only once it has run.
  const misnamed = "prompt" in target && unknownTools({ ...plan, liveTools: [] }, cases, []);
  if (misnamed) throw refusal(misnamed);
  await checkCases(plan, cases);
  const means = baseline ? await reportOf(baseline).means() : new Map();
  // Listed first, so that a start which is cut off leaves nothing that cannot be found and removed.
  await catalog.addEval(id, name);
  await reportOf(id).open(plan, cases, means);
  await startNow({ message: startMessage(evalTask, id, {}, { auth: NOBODY }), value: encode({ name }, "The eval") });
  return readEval(id);
}

function scorerNames(options: StartOptions, definition: EvalDefinition | undefined, target: Target): string[] {
  const known = scorersFor(definition?.id ?? null, target).map(({ name }) => name);
  const names = options.scorers ?? (definition ?? taskFor(target).scoring)?.scorers.map(({ name }) => name) ?? [];
  const unknown = names.find((name) => !known.includes(name));
  if (names.length > 0 && unknown === undefined) return [...new Set(names)];
  const problem = unknown === undefined ? "The eval has no scorers" : `There is no scorer ${quote(unknown)}`;
  throw refusal(`${problem}. In \`scorers\`, name any of: ${[...new Set(known)].join(", ")}.`);
}

async function casesOf(dataset: EvalDefinition["dataset"]): Promise<Case[]> {
  if (typeof dataset === "string") return readCases(await catalog.cases(dataset));
  const given = typeof dataset === "function" ? await dataset() : dataset;
  if (!Array.isArray(given)) throw badDataset("The eval's dataset function did not return a list of cases.");
  return readCases(toJson(given) as Json[]);
}

/** Every prompt is pinned, so that an override made meanwhile, or a share of the traffic, cannot mix two versions. */
async function pinPrompts(asked: Record<string, number>, target: Target): Promise<Record<string, number>> {
  const ids = new Set([
    ...Object.keys(asked),
    ...("prompt" in target
      ? [target.prompt]
      : appPrompts()
          .all()
          .map(({ id }) => id)),
  ]);
  const pinned = await mapFew([...ids], async (id): Promise<[string, number]> => {
    const prompt = getPrompt(id);
    if (!Object.hasOwn(asked, id)) {
      const { code, override } = await readPrompt(id);
      return [id, override?.percentage === 100 && !override.problem ? override.version : code.version];
    }
    const { version, body } = await storeOf(prompt).version(codeOf(prompt), Number(asked[id]));
    checkFit(prompt, body);
    return [id, version];
  });
  return Object.fromEntries(pinned);
}

function refusal(message: string): StintError {
  return new StintError("invalid_request", message);
}
