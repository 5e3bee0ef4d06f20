import { dice } from "../test/harness/dice.ts";
import { audit } from "./checks/audit.ts";
import { deal, inflict } from "./faults.ts";
import { Ledger } from "./ledger.ts";
import { capped } from "./load/budgets.ts";
import { chat } from "./load/chats.ts";
import { edited } from "./load/edits.ts";
import { approval, cancel, fanOut, limited, poison, schedule, steps, token } from "./load/runs.ts";
import { Outside } from "./outside.ts";
import { System } from "./system.ts";

/** Each lane does one job after another, taking its kinds in turn. */
const LANES = [
  [chat],
  [chat],
  [chat],
  [chat],
  [chat],
  [steps],
  [fanOut],
  [limited],
  [approval],
  [token, cancel],
  [schedule],
  [edited],
  [capped],
  [poison, steps, steps],
];
/** After so many faults, the system is left alone and audited. A later fault might rescue what an earlier one stranded. */
const FAULTS_IN_A_ROUND = 200;

/** Rounds of load and faults, each followed by an audit. */
export class Soak {
  ledger = new Ledger();
  system = new System(this.ledger);
  /** No new work starts. */
  calm = false;
  /** Resolves when sqld is back. */
  outage;
  people = new Set();

  // What the load leaves for the audit.
  runs = new Set();
  mustCrash = new Set();
  canceledWhileHeld = new Set();
  transcripts = new Map();
  unseenReplies = [];
  firings = [];
  audited = new Set();

  #jobs = new Set();
  #options;

  constructor(options) {
    this.#options = options;
    this.patienceMs = options.patienceMs;
    this.outside = new Outside(this.ledger, dice(options.seed, "outside"));
  }

  /** Resolves to the first violation, if there is one. */
  async run() {
    const { system, ledger, outside } = this;
    outside.onDeadly = async (address) => {
      await system.reset(address);
      await system.attempt("POST", "/object", { body: { address, method: "wake" } }); // saves waiting for the watchdog
    };
    await outside.start();
    await system.start(outside.url, this.#options.sabotage);
    ledger.progressAt = Date.now();
    const watching = setInterval(() => this.#checkProgress(), 1000);
    try {
      // The race is decided in this order, so a violation in the last audit is not missed.
      return await Promise.race([ledger.violation, this.#rounds()]);
    } finally {
      clearInterval(watching);
    }
  }

  async stop({ keep }) {
    await this.system.stop({ keep });
    this.outside.stop();
    for (const { line } of this.people) line.close();
  }

  /** Runs a job that must end. */
  async watch(scope, job) {
    this.#jobs.add(scope);
    await job(scope).catch((error) => this.ledger.require(false, "the load could not go on", scope, error.stack));
    this.#jobs.delete(scope);
    this.ledger.progressAt = Date.now();
  }

  async #rounds() {
    const { seed, faults, onProgress } = this.#options;
    const deck = deal(dice(seed, "deck")).take(faults).toArray();
    for (let done = 0, round = 0; done < faults; round++) {
      this.calm = false;
      const lanes = LANES.map((jobs, lane) => this.#lane(jobs, `${round}.${lane}`));
      for (const last = Math.min(done + FAULTS_IN_A_ROUND, faults); done < last; ) {
        // With nothing to hit, the load may be stuck. Waiting for it will tell.
        if (!(await inflict(this, deck[done], dice(seed, `fault ${done}`)))) break;
        if (++done % 25 === 0) onProgress(`${done} faults`);
      }
      this.calm = true;
      await Promise.all([...lanes, this.outage]);
      await audit(this);
      onProgress(`audited after ${done} faults`);
    }
  }

  async #lane(jobs, name) {
    for (let index = 0; !this.calm && !this.system.stopped; index++) {
      const job = jobs[index % jobs.length];
      const scope = `${job.name}-${name}.${index}`;
      await this.watch(scope, () => job(this, scope, dice(this.#options.seed, scope)));
    }
  }

  /** A slow machine is never a violation. Only one where nothing at all happens is. */
  #checkProgress() {
    const [oldest] = this.#jobs;
    const stuck = oldest && Date.now() - this.ledger.progressAt > this.patienceMs;
    this.ledger.require(!stuck, "work never ended", oldest, { unfinished: [...this.#jobs] });
  }
}
