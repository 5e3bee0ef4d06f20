import { auditApi, authApi, keysApi } from "./access.ts";
import { alertsApi } from "./alerts.ts";
import { agentsApi, chatsApi } from "./chats.ts";
import { datasetsApi, evalsApi, scoresApi } from "./evals.ts";
import { type ClientOptions, Http } from "./http.ts";
import { queuesApi, schedulesApi, waitApi } from "./operations.ts";
import { promptsApi } from "./prompts.ts";
import { approvalsApi, runsApi, tasksApi } from "./runs.ts";
import { errorsApi, tracesApi } from "./traces.ts";

/** An interface, so that a declaration names it rather than spell out every method. */
export interface Client extends ReturnType<typeof apiOver> {}

/** The HTTP API, under the names that it has in process. Making one sends nothing. */
export function createClient(options: ClientOptions = {}): Client {
  return apiOver(new Http(options));
}

function apiOver(http: Http) {
  return {
    agents: agentsApi(http),
    tasks: tasksApi(http),
    runs: runsApi(http),
    chats: chatsApi(http),
    approvals: approvalsApi(http),
    schedules: schedulesApi(http),
    queues: queuesApi(http),
    wait: waitApi(http),
    auth: authApi(http),
    keys: keysApi(http),
    audit: auditApi(http),
    traces: tracesApi(http),
    errors: errorsApi(http),
    alerts: alertsApi(http),
    prompts: promptsApi(http),
    evals: evalsApi(http),
    datasets: datasetsApi(http),
    scores: scoresApi(http),
  };
}
