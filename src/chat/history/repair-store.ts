import { isDeepEqualData } from "ai";
import type { RepairStore, Repairs } from "../../ai/ladder/repairs.ts";
import type { Host } from "../../platform/host.ts";

const MAX_MODELS = 16;

/** What this chat's history needed for each model that has refused it, so that later turns are not refused again. */
export class StoredRepairs implements RepairStore {
  #byModel: Map<string, Repairs> | undefined;

  constructor(private readonly host: Host) {}

  get(model: string): Repairs | undefined {
    return this.#all.get(model);
  }

  set(model: string, repairs: Repairs): void {
    if (isDeepEqualData(this.get(model), repairs)) return;
    this.#all.delete(model);
    this.#all.set(model, repairs);
    this.host.commit(() => this.host.storage.writeJson("repairs", [...this.#all].slice(-MAX_MODELS)));
  }

  get #all(): Map<string, Repairs> {
    this.#byModel ??= new Map(this.host.storage.readJson<[string, Repairs][]>("repairs"));
    return this.#byModel;
  }
}
