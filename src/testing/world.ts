import type { EmbeddingModel, LanguageModel } from "ai";
import { env, exports } from "#workers";
import { models } from "../ai/fallback.ts";
import { guardRequests } from "../ai/plain-calls.ts";
import { type App, type AppOptions, createApp } from "../app/create-app.ts";
import type { Call } from "../engine/call.ts";
import { probes } from "../engine/execution.ts";
import { DEFAULT_RETRY } from "../engine/retry.ts";
import { StintError } from "../engine/stint-error.ts";
import { liveScoring } from "../evals/live.ts";
import { buckets } from "../files/bucket.ts";
import { clock, moments } from "../platform/clock.ts";
import { wakeObject } from "../platform/messages.ts";
import { PATIENCE_MS } from "../platform/runner.ts";
import { keepSecretsOf } from "../platform/secrets.ts";
import { wiring } from "../platform/sockets.ts";
import { declaredSchedules } from "../schedules/declared.ts";
import { taskDefinition } from "../tasks/definition.ts";
import type { RunState } from "../tasks/state.ts";
import type { AnyTask } from "../tasks/task.ts";
import { CrashPlan, type CrashPoint } from "./crash-plan.ts";
import { type Code, withCode } from "./deploy.ts";
import { Passes } from "./passes.ts";
import { tapPayloads } from "./replay/inputs.ts";
import { MemoryBucket } from "./runtime/bucket.ts";
import { fakeDate } from "./runtime/date.ts";
import { Life } from "./runtime/life.ts";
import { Runtime } from "./runtime/runtime.ts";
import { Socket } from "./runtime/sockets.ts";
import { Timeline } from "./runtime/timeline.ts";
import { inPlaceOf } from "./stand-in.ts";

/** Interrupted work resumes within this long, wherever it was executing. */
const RECOVERY_MS = 15_000;

/** A chat's hooks and its storage hear of an event a moment after it, which a test should not have to know. */
const MOMENT_MS = 1000;

/** What `createApp` takes, and what only a test needs. */
export interface HarnessOptions extends Omit<AppOptions, "basePath"> {
  /** Takes the place of the app's models. A function is given the id of each. */
  model?: LanguageModel | ((modelId: string) => LanguageModel);
  /** Takes the place of the embedding model of each knowledge base that has one. */
  embeddings?: EmbeddingModel;
  /** The code of remote tasks, as their runners list it. It executes in memory, with each `remoteTask`'s options. */
  runnerTasks?: AnyTask[];
  /** Variables and bindings, for `env` in "cloudflare:workers". */
  env?: Record<string, unknown>;
  /** Where the clock starts. By default, at the real time. */
  now?: Date;
  /** Replay after every step, and fail if a replay differs. Default true. */
  replay?: boolean;
}

/** An app, running in memory. Stint keeps its app, clock and bindings in module state, so there is one at a time. */
export class World {
  static current: World | undefined;

  readonly app: App;
  readonly timeline: Timeline;
  readonly runtime: Runtime;
  readonly passes: Passes;
  readonly #undo: (() => void)[] = [];
  #options: AppOptions;
  #deploys = 0;
  #plan: CrashPlan | undefined;
  #recoveredAt = 0;
  #starting: Promise<unknown> | undefined;
  #failure: { error: unknown } | undefined;
  readonly #failed = Promise.withResolvers<never>();

  constructor({ model, embeddings, runnerTasks = [], env: variables, now, replay = true, ...options }: HarnessOptions) {
    World.current?.close();
    if (now !== undefined && !(now instanceof Date && now.getTime() > 0)) {
      throw new StintError("invalid_call", 'The option `now` takes a valid Date, such as new Date("2030-01-01").');
    }
    // The test's model stands in for whichever a prompt names, so the app's registry is not needed.
    const anyName = model && options.prompts && { languageModel: (name: string) => name.replace(/^[^/:]*:/, "") };
    this.#options = { ...options, models: options.models ?? anyName };
    this.app = install(this.#options);
    this.#serve(runnerTasks);

    const timeline = new Timeline(now?.getTime() ?? Date.now(), this.fail);
    this.timeline = timeline;
    this.runtime = new Runtime(this.app, timeline, this.fail);
    const taskOf = (runId: string) => this.runtime.record<RunState>("StintRun", runId, "run")?.task ?? runId;
    this.passes = new Passes({ replay, timeline, taskOf, crashes: this.#crashes, fail: this.fail });
    World.current = this;

    // Traces stay in memory, even if the test was handed production's variables.
    const own = { STINT_QUEUE: this.runtime.queue, LIBSQL_URL: undefined };
    this.#assign(env, { STINT_SECRET_KEY: "the secret key of stint/test", ...variables, ...own });
    keepSecretsOf(env);
    this.#assign(exports, this.runtime.namespaces);
    this.#assign(clock, { now: timeline.now, random: timeline.random, after: timeline.after });
    this.#assign(moments, { last: 0 });
    this.#assign(wiring, { open: Socket.pair, answerPings() {} });
    this.#assign(probes, { attach: this.passes.attach.bind(this.passes) });
    this.#assign(globalThis, { Date: fakeDate(() => Life.current && timeline.now() + this.passes.lateMs) });
    const substitute = (real: LanguageModel) =>
      model &&
      inPlaceOf(real, typeof model === "function" ? model(typeof real === "string" ? real : real.modelId) : model);
    this.#assign(models, { substitute, embeddings });
    this.#assign(buckets, { substitute: new MemoryBucket(timeline.now) });
    this.#assign(liveScoring, { on: false });
  }

  /** Does something from outside, and then waits until nothing more can happen at the present time. */
  async act<T>(action: () => T | Promise<T>): Promise<T> {
    this.#requireSound();
    guardRequests(); // the test may have replaced `fetch` since
    // A deployed app's first request, or its cron trigger, starts the declared schedules.
    this.#starting ??= Promise.resolve(
      declaredSchedules().length > 0 && this.app.scheduled({ scheduledTime: this.timeline.now() }),
    );
    try {
      return await Promise.race([this.#starting.then(action), this.#failed.promise]);
    } finally {
      await this.#settle();
    }
  }

  async advanceTo(time: number): Promise<void> {
    await this.act(() => {});
    while (this.timeline.step(time)) await this.#settle();
  }

  /** Reads from the trace store, once the clock has moved far enough for it to hear of what has happened. */
  async readTraces<T>(read: () => Promise<T>): Promise<T> {
    await this.advanceTo(this.timeline.now() + MOMENT_MS);
    return this.act(read);
  }

  /** Moves the clock to whatever is due next. False if nothing is. */
  async skip(): Promise<boolean> {
    const moved = this.timeline.step();
    await this.#settle();
    return moved;
  }

  crash(): void {
    this.runtime.crash();
    this.#recoveredAt = this.timeline.now() + RECOVERY_MS;
  }

  async deploy(code: Code): Promise<void> {
    await this.act(() => {});
    await this.act(() => {
      const options = withCode(this.#options, code);
      Object.assign(this.app, install(options));
      this.#options = options;
      this.#serve([]);
      this.#assign(env, { STINT_VERSION: { id: `deploy-${++this.#deploys}` } });
      this.passes.forget();
      this.crash();
    });
    // A deployed app finds these through its trace store, which would take the clock a minute on.
    const isStopped = (id: string) =>
      /^(held|parked)$/.test(this.runtime.record<RunState>("StintRun", id, "run")?.phase.is ?? "");
    await this.act(() =>
      Promise.all(
        this.runtime
          .ids("StintRun")
          .filter(isStopped)
          .map((id) => wakeObject(`run:${id}`)),
      ),
    );
    this.#starting = undefined;
  }

  async crashAt<T>(point: CrashPoint, action: (() => Promise<T>) | undefined): Promise<T> {
    const plan = new CrashPlan(point);
    if (typeof action !== "function") {
      const message = "crash() takes a place, and a function that leads there: crash({ after: name }, () => …).";
      throw new StintError("invalid_call", message);
    }
    this.#plan = plan;
    try {
      const result = await this.act(action);
      plan.requireHit();
      return result;
    } finally {
      this.#plan = undefined;
    }
  }

  /** Stops the app. The harness's call in progress rejects with this error, as does every later one. */
  readonly fail = (error: unknown): void => {
    this.#failure ??= { error };
    this.timeline.stop();
    this.#failed.promise.catch(() => {});
    this.#failed.reject(error);
  };

  close(): void {
    if (World.current !== this) return;
    World.current = undefined;
    const message =
      "This harness is closed, by close() or because a newer one was made. Use one at a time, and do not run such tests concurrently.";
    this.fail(new StintError("invalid_call", message));
    this.runtime.close();
    this.passes.realWork.close();
    for (const undo of this.#undo.toReversed()) undo();
  }

  /** There is no pool here, so a remote task executes where a background task would. */
  #serve(runnerTasks: AnyTask[]): void {
    const served = runnerTasks.map(taskDefinition);
    for (const task of (this.#options.tasks ?? []).map(taskDefinition).filter(({ remote }) => remote)) {
      const { run, retry } = served.find(({ id, version }) => id === task.id && version === task.version) ?? task;
      const given = task.retry === DEFAULT_RETRY ? retry : task.retry;
      this.#assign(task, { remote: undefined, runOn: "consumer", run, retry: given });
    }
  }

  async #settle(): Promise<void> {
    const { timeline, runtime, passes } = this;
    const moment = timeline.now() + MOMENT_MS;
    // A function that waits is kept for a moment by the clock, which stands still. So it gets that moment in real time.
    let patience = PATIENCE_MS;
    const executing = () => {
      patience = passes.onlyWaiting ? patience - 1 : PATIENCE_MS;
      return runtime.busy && patience > 0;
    };
    for (;;) {
      await timeline.drained();
      this.#requireSound();
      if (passes.realWork.pending(executing)) await timeline.pause();
      else if (passes.inDivergenceGrace) timeline.step();
      else if (timeline.now() < this.#recoveredAt) timeline.step(this.#recoveredAt);
      else if (timeline.now() < moment && runtime.chatsHaveMessages) timeline.step(moment);
      else break;
    }
    passes.onQuiet();
    this.#requireSound();
  }

  #requireSound(): void {
    if (this.#failure) throw this.#failure.error;
  }

  readonly #crashes = (moment: "during" | "after", call: Call): boolean => {
    const strikes = this.#plan?.strikes(moment, call) ?? false;
    if (strikes) this.timeline.soon(() => this.crash());
    return strikes;
  };

  /** Until the world is closed. */
  #assign(target: object, values: object): void {
    for (const [name, value] of Object.entries(values)) {
      const before = Object.getOwnPropertyDescriptor(target, name);
      Reflect.set(target, name, value);
      this.#undo.push(() => {
        if (Reflect.get(target, name) !== value) return;
        if (before) Object.defineProperty(target, name, before);
        else Reflect.deleteProperty(target, name);
      });
    }
  }
}

function install(options: AppOptions): App {
  const app = createApp(options);
  for (const defined of [...(options.tasks ?? []), ...(options.agents ?? [])]) tapPayloads(defined);
  return app;
}
