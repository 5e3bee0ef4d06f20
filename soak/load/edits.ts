import { ENDED, trigger } from "./runs.ts";

/**
 * Promise 9: a run pays, and is woken after a swap of code has renamed that step. It must be held until the code is
 * swapped back. The ledger knows the payment under either name, and so would see it made again.
 */
export async function edited(soak, scope) {
  const { system, ledger } = soak;
  const { id: token } = await system.post("/v1/waitpoints", {});
  const id = await trigger(soak, "payer", { scope, token });
  const [path, address] = [`/v1/runs/${id}`, `run:${id}`];
  const atRest = ({ status }) => status === "DIVERGED" || ENDED.test(status);

  await system.poll(path, (run) => run.status === "WAITING" || atRest(run));
  for (const { release } = system; system.release === release && !soak.calm; ) await system.pause(100);
  await system.post(`/v1/waitpoints/${token}/complete`, { output: null }, `gate:token/${token}`);
  if ((await system.poll(path, atRest)).divergence) ledger.count("runs held by an edit");

  // Only once the faults have stopped is it certain which release answers.
  let run;
  for (let last = false; !last && !ENDED.test(run?.status); await system.pause(250)) {
    last = soak.calm;
    run = await system.poll(path, atRest);
  }
  ledger.witness(run.output);
  if (!run.divergence) return;
  const onItsOwnCode = run.divergence.recorded === `step "pay-${system.release}"`;
  ledger.require(!onItsOwnCode, "a rollback did not free a run", address, run.divergence);
  soak.canceledWhileHeld.add(id);
  await system.post(`${path}/cancel`, {}, address);
}
