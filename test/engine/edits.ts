import { generateText } from "../../src/ai/text.ts";
import { wait } from "../../src/app/wait.ts";
import { changed } from "../../src/engine/changed.ts";
import { step } from "../../src/engine/step.ts";

/** A random tree of calls. Every node has an id that edits keep, so that its work can be known under any name. */
export function editableProgram(dice) {
  let ids = 0;
  // Model calls are a hundred times dearer than the rest.
  const leaves = [
    "step",
    "step",
    "step",
    "step",
    "timer",
    "token",
    "approval",
    ...(dice.chance(0.06) ? ["model", "model", "model"] : []),
  ];
  const leaf = (type = dice.pick(leaves)) => {
    const id = ++ids;
    return {
      id,
      type,
      name: `step ${id}`,
      ms: 1 + dice.below(1e5),
      failures: dice.pick([0, 0, 0, 0, 1, 2]),
      version: 0,
    };
  };
  const sequence = (depth) => ({
    id: ++ids,
    type: "sequence",
    children: Array.from({ length: (depth ? 1 : 3) + dice.below(3) }, () => node(depth)),
  });
  const node = (depth) => {
    if (depth >= 2 || dice.chance(0.65 + depth * 0.15)) return leaf();
    const type = dice.pick(["all", "race", "race", "loop"]);
    const children = Array.from({ length: type === "loop" ? 1 : 2 }, () => sequence(depth + 1));
    return { id: ++ids, type, children, branches: dice.chance(0.5) };
  };
  // With `keyed`, calls that have no name get keys, and so do not share a count.
  return { root: sequence(0), keyed: dice.chance(0.5), leaf };
}

/** Each place in a sequence, with the types of the nodes above it. */
function* places(node, above = []) {
  if (node.type === "sequence")
    for (const [index, child] of node.children.entries()) yield { list: node.children, index, node: child, above };
  for (const child of node.children ?? []) yield* places(child, [...above, node.type]);
}

const isType = (type) => (place) => place.node.type === type;
const twoSteps = ({ node, list, index }) => node.type === "step" && list[index + 1]?.type === "step";
const insert = (type, extra) => ({
  apply: ({ list, index }, leaf) => list.splice(index, 0, { ...leaf(type), ...extra }),
});
const remove = ({ list, index }) => list.splice(index, 1);

/** `harmless` is what the docs promise never holds a run: always, or where the step's successor has started too. */
const EDITS = {
  nothing: { apply() {}, harmless: "always" },
  "rename with was": {
    where: isType("step"),
    apply: ({ node }) => Object.assign(node, { name: "renamed", was: node.name }),
    harmless: "always",
  },
  "add a step behind changed()": { ...insert("step", { guarded: true }), harmless: "always" },
  "add a step at the end": {
    where: ({ above }) => above.length === 0,
    apply: ({ list }, leaf) => list.push(leaf("step")),
    harmless: "always",
  },
  "reword a prompt": { where: isType("model"), apply: ({ node }) => node.version++, harmless: "always" },
  "remove a step": { where: twoSteps, apply: remove, harmless: "if earlier", shortens: true },
  "swap two steps": {
    where: twoSteps,
    apply: ({ list, index, node }) => list.splice(index, 2, list[index + 1], node),
    harmless: "if earlier",
    shortens: true,
  },
  "rename a step": { where: isType("step"), apply: ({ node }) => Object.assign(node, { name: "renamed" }) },
  "add a step": insert("step"),
  "add a wait for a token": insert("token"),
  "add an approval": insert("approval"),
  "add a model call": { ...insert("model"), where: isType("model") },
  "remove a timer": { where: isType("timer"), apply: remove, shortens: true },
  "remove a wait for a token": { where: isType("token"), apply: remove, shortens: true },
  "change an approval's input": { where: isType("approval"), apply: ({ node }) => node.version++ },
};

export const EDIT_NAMES = Object.keys(EDITS);

/** `started` has the names of the work that has begun. */
export function randomEdit(program, dice, started) {
  const root = structuredClone(program.root);
  const all = [...places(root)];
  const name = dice.pick(EDIT_NAMES.filter((name) => all.some(EDITS[name].where ?? Boolean)));
  const { where = Boolean, apply, harmless, shortens } = EDITS[name];
  const place = dice.pick(all.filter(where));
  const { node, list, index, above } = place;

  const inRace = above.includes("race");
  const successorStarted = (work) => started.has(work.replace(/^\d+/, list[index + 1].id));
  const isEarlier = () => [...started].filter((work) => work.startsWith(`${node.id}@`)).every(successorStarted);
  // Where branches share a count, an edit to one changes the order in which they take it.
  const sharesCounts = !program.keyed && all.some(({ node }) => node.type === "all" || node.type === "race");
  const isHarmless = harmless === "always" || (harmless === "if earlier" && !inRace && !sharesCounts && isEarlier());
  apply(place, program.leaf);
  // To make a runner's course shorter is to change the race itself.
  return { name, program: { ...program, root }, harmless: isHarmless, changesRace: inRace && shortens === true };
}

/** `outside.work(name, …)` is a side effect. `outside.hear(question, answer)` and `outside.won(race, winner)` only observe. */
export function perform({ root, keyed }, outside) {
  const act = (name, work, { ms = 1, failures = 0, was }, note) =>
    step(
      name,
      async ({ attempt, idempotencyKey }) => {
        await outside.work(work, { ms, idempotencyKey, ...note });
        if (attempt <= failures) throw new Error(work);
        return work;
      },
      { was, retry: { maxAttempts: 2, minTimeoutInMs: ms, maxTimeoutInMs: 1e9, randomize: false } },
    ).catch((error) => error.message);

  async function evaluate(node, round) {
    const { id, type, children, ms, version } = node;
    const work = `${id}@${round}`;
    const key = keyed ? work : undefined;
    const each = (child) => evaluate(child, round);
    if (type === "sequence") for (const child of children) if (!child.guarded || changed("the edit")) await each(child);
    if (type === "loop") for (const turn of "01") await evaluate(children[0], round + turn);
    if (type === "all") await Promise.all(children.map(each));
    if (type === "race") {
      const winner = await Promise.race(children.map((child, index) => each(child).then(() => index)));
      outside.won(work, winner);
      const next = node.branches ? `after ${work} ${winner}` : `after ${work}`;
      await act(next, next, {}, { race: work, winner });
    }
    // A loser may still be in one round when the next begins, so the round is part of the name.
    if (type === "step") await act(`${node.name} ${round}`, work, { ...node, was: node.was && `${node.was} ${round}` });
    if (type === "timer") await wait.for(`${ms}ms`, { key });
    if (type === "token") {
      const token = `token_${`${id}a${round}a${ms}`.padStart(32, "0")}`;
      outside.hear(token, (await wait.forToken(token, { key })).output);
    }
    if (type === "approval") {
      const input = { work, ms, amount: 50 * 100 ** version };
      outside.hear(JSON.stringify(input), (await wait.forApproval({ input, key })).reason);
    }
    if (type === "model") {
      const { text } = await generateText({ model: echo(work, ms, outside), prompt: `${work}, take ${version}`, key });
      outside.hear(work, text);
    }
  }
  return evaluate(root, "");
}

function echo(work, ms, outside) {
  return {
    specificationVersion: "v4",
    provider: "test",
    modelId: "echo",
    supportedUrls: {},
    async doGenerate() {
      await outside.work(work, { ms });
      const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
      return { content: [{ type: "text", text: work }], finishReason: { unified: "stop" }, usage, warnings: [] };
    },
  };
}
