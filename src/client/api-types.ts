// Generated from the routes' schemas by `node scripts/api-types.ts`. Do not edit.

export interface Routes {
  "DELETE /v1/chats/{chatId}": {
    response: {
      id: string;
    };
  };
  "DELETE /v1/prompts/{id}/override": {
    query: {
      reason?: string;
      actor?: string;
    };
    response: Prompt;
  };
  "DELETE /v1/queues/{name}/override": {
    response: Queue;
  };
  "DELETE /v1/runs/{id}": {
    response: {
      id: string;
    };
  };
  "DELETE /v1/schedules/{id}": {
    response: {
      id: string;
    };
  };
  "GET /v1/agents/{agent}/chat/{chatId}/stream": unknown;
  "GET /v1/agents/{agent}/chat/{chatId}/ws": {
    query: {
      token?: string;
    };
  };
  "GET /v1/approvals": {
    query: {
      limit?: number;
      cursor?: string;
      status?: "pending" | "approved" | "denied" | "expired" | "superseded";
      chatId?: string;
      runId?: string;
    };
    response: {
      data: Approval[];
      nextCursor: string | null;
    };
  };
  "GET /v1/chats": {
    query: {
      limit?: number;
      cursor?: string;
      owner?: string;
      agent?: string;
      tag?: string;
    };
    response: {
      data: {
        id: string;
        agent: string;
        owner: string | null;
        title: string | null;
        tags: string[];
        metadata: {
          [k: string]: unknown;
        };
        status: "idle" | "running" | "waiting" | "closed";
        createdAt: string;
        expiresAt: string | null;
        updatedAt: string;
      }[];
      nextCursor: string | null;
    };
  };
  "GET /v1/chats/{chatId}": {
    response: Chat;
  };
  "GET /v1/chats/{chatId}/cost": {
    query: {
      limit?: number;
      cursor?: string;
    };
    response: {
      data: (Spend & {
        turnId: string;
        status: string;
        startedAt: string;
        endedAt: string | null;
      })[];
      nextCursor: string | null;
      total: Spend;
    };
  };
  "GET /v1/chats/{chatId}/messages": {
    query: {
      limit?: number;
      cursor?: string;
    };
    response: {
      data: unknown[];
      nextCursor: string | null;
      queued: unknown[];
    };
  };
  "GET /v1/chats/{chatId}/trace": {
    query: {
      limit?: number;
      cursor?: string;
      /**
       * An assistant message's id
       */
      turn?: string;
    };
    response: {
      data: Span[];
      nextCursor: string | null;
    };
  };
  "GET /v1/errors": {
    query: {
      limit?: number;
      cursor?: string;
      status?: "open" | "resolved" | "ignored";
      task?: string;
      agent?: string;
    };
    response: {
      data: ErrorGroup[];
      nextCursor: string | null;
    };
  };
  "GET /v1/errors/{fingerprint}": {
    response: ErrorGroup;
  };
  "GET /v1/errors/{fingerprint}/failures": {
    query: {
      limit?: number;
      cursor?: string;
    };
    response: {
      data: {
        runId: string | null;
        chatId: string | null;
        turnId: string | null;
        deployment: string | null;
        message: string | null;
        failedAt: string;
      }[];
      nextCursor: string | null;
    };
  };
  "GET /v1/health": {
    response: Health;
  };
  "GET /v1/logs": {
    query: {
      limit?: number;
      cursor?: string;
      /**
       * Words that must all be in the message or its fields, in any case. "Quotes" make a phrase
       */
      q?: string;
      /**
       * This level and those above it
       */
      level?: "debug" | "info" | "warn" | "error";
      task?: string;
      agent?: string;
      runId?: string;
      chatId?: string;
      /**
       * A time such as "2027-01-31T09:00:00Z", a date, or how long ago, such as "24h"
       */
      since?: string;
      /**
       * A time such as "2027-01-31T09:00:00Z", a date, or how long ago, such as "24h"
       */
      until?: string;
    };
    response: {
      data: LogLine[];
      nextCursor: string | null;
    };
  };
  "GET /v1/prompts": {
    query: {
      limit?: number;
      cursor?: string;
    };
    response: {
      data: Prompt[];
      nextCursor: string | null;
    };
  };
  "GET /v1/prompts/{id}": {
    response: Prompt;
  };
  "GET /v1/prompts/{id}/history": {
    query: {
      limit?: number;
      cursor?: string;
    };
    response: {
      data: PromptChange[];
      nextCursor: string | null;
    };
  };
  "GET /v1/prompts/{id}/versions": {
    query: {
      limit?: number;
      cursor?: string;
    };
    response: {
      data: PromptVersion[];
      nextCursor: string | null;
    };
  };
  "GET /v1/prompts/{id}/versions/{version}": {
    response: PromptVersion;
  };
  "GET /v1/queues": {
    response: {
      data: Queue[];
      nextCursor: null;
    };
  };
  "GET /v1/queues/{name}": {
    response: Queue;
  };
  "GET /v1/runs": {
    query: {
      limit?: number;
      cursor?: string;
      task?: string;
      status?:
        | "DELAYED"
        | "QUEUED"
        | "EXECUTING"
        | "WAITING"
        | "PENDING_VERSION"
        | "COMPLETED"
        | "FAILED"
        | "CANCELED"
        | "EXPIRED"
        | "TIMED_OUT"
        | "CRASHED";
      tag?: string;
    };
    response: {
      data: {
        id: string;
        taskIdentifier: string;
        version: number;
        status:
          | "DELAYED"
          | "QUEUED"
          | "EXECUTING"
          | "WAITING"
          | "PENDING_VERSION"
          | "COMPLETED"
          | "FAILED"
          | "CANCELED"
          | "EXPIRED"
          | "TIMED_OUT"
          | "CRASHED";
        tags: string[];
        error: {
          name: string;
          message: string;
        } | null;
        parentRunId: string | null;
        chatId: string | null;
        scheduleId: string | null;
        deployment: string | null;
        createdAt: string;
        startedAt: string | null;
        finishedAt: string | null;
      }[];
      nextCursor: string | null;
    };
  };
  "GET /v1/runs/{id}": {
    response: Run;
  };
  "GET /v1/runs/{id}/cost": {
    response: {
      total: Spend;
      own: Spend;
    };
  };
  "GET /v1/runs/{id}/events": {
    query: {
      /**
       * The position of the last stream event that you have
       */
      after?: number | null;
    };
  };
  "GET /v1/runs/{id}/trace": {
    query: {
      limit?: number;
      cursor?: string;
    };
    response: {
      data: Span[];
      nextCursor: string | null;
    };
  };
  "GET /v1/runs/{id}/ws": {
    query: {
      /**
       * The position of the last stream event that you have
       */
      after?: number | null;
      token?: string;
    };
  };
  "GET /v1/schedules": {
    query: {
      limit?: number;
      cursor?: string;
      task?: string;
      externalId?: string;
    };
    response: {
      data: Schedule[];
      nextCursor: string | null;
    };
  };
  "GET /v1/schedules/{id}": {
    response: Schedule;
  };
  "GET /v1/versions": {
    response: {
      data: {
        task: string;
        version: number;
        deployed: boolean;
        liveRuns: number;
      }[];
    };
  };
  "PATCH /v1/chats/{chatId}": {
    body: {
      title?: string | null;
      tags?: string[];
      metadata?: {
        [k: string]: unknown;
      };
      expiresAt?: string | null;
    };
    response: Chat;
  };
  "PATCH /v1/errors/{fingerprint}": {
    body: {
      status: "open" | "resolved" | "ignored";
    };
    response: ErrorGroup;
  };
  "PATCH /v1/schedules/{id}": {
    body: {
      cron?: string;
      timezone?: string;
      externalId?: string;
      options?: TriggerOptions;
      overlap?: "allow" | "skip";
      jitter?:
        | string
        | {
            [k: string]: number;
          };
      active?: boolean;
    };
    response: Schedule;
  };
  "POST /v1/agents/{agent}/chat": {
    body: {
      messages: unknown[];
      trigger?: "submit-message" | "regenerate-message";
      messageId?: string | null;
      clientData?: unknown;
      id: string;
    };
  };
  "POST /v1/auth/tokens": {
    body: {
      scopes: {
        read?: {
          chats?: string[];
          agents?: string[];
          runs?: string[];
          tasks?: string[];
          tags?: string[];
        };
        write?: {
          chats?: string[];
          agents?: string[];
          runs?: string[];
          tasks?: string[];
          tags?: string[];
        };
      };
      subject?: string;
      claims?: {
        [k: string]: unknown;
      };
      expiresIn?:
        | string
        | {
            [k: string]: number;
          };
    };
    response: {
      token: string;
    };
  };
  "POST /v1/chats": {
    body: {
      title?: string | null;
      tags?: string[];
      metadata?: {
        [k: string]: unknown;
      };
      expiresAt?: string | null;
      id?: string;
      agent: string;
      owner?: string;
    };
    response: Chat;
  };
  "POST /v1/chats/{chatId}/actions": {
    /**
     * { type: "undo" }, { type: "regenerate" }, { type: "edit", messageId, text }, or one of the agent's own
     */
    body: {
      type: string;
      clientData?: unknown;
      [k: string]: unknown;
    };
    response: {
      result?: unknown;
      chat: Chat;
    };
  };
  "POST /v1/chats/{chatId}/approvals/{id}": {
    body: {
      approved: boolean;
      reason?: string;
      actor?: string;
    };
    response: Approval;
  };
  "POST /v1/chats/{chatId}/close": {
    response: Chat;
  };
  "POST /v1/chats/{chatId}/history": {
    body: {
      changes: (
        | {
            op: "put";
            /**
             * A UIMessage of the AI SDK
             */
            message?: unknown;
          }
        | {
            op: "remove";
            id: string;
          }
        | {
            op: "truncate";
            afterId: string | null;
          }
      )[];
    };
    response: Chat;
  };
  "POST /v1/chats/{chatId}/messages": {
    body: {
      id?: string;
      /**
       * By default "user" with `reply`, else "assistant"
       */
      role?: "user" | "assistant" | "system";
      text?: string;
      parts?: unknown[];
      metadata?: unknown;
      reply?: boolean;
      clientData?: unknown;
      /**
       * Creates the chat with this agent, if it does not exist
       */
      agent?: string;
      /**
       * Ask for a reply, and wait up to 5 minutes for it
       */
      wait?: boolean;
    };
    response: {
      messageId: string;
      replyId: string | null;
      queued: boolean;
      /**
       * With `wait`: the text of the reply's last step
       */
      text?: string;
      /**
       * With `wait`: the reply
       */
      message?: unknown;
    };
  };
  "POST /v1/chats/{chatId}/stop": {
    response: Chat;
  };
  "POST /v1/chats/{chatId}/transcript": {
    body: {
      /**
       * Items: A UIMessage of the AI SDK
       */
      messages?: unknown[];
    };
    response: Chat;
  };
  "POST /v1/prompts/{id}/preview": {
    body: {
      content?: string;
      model?: string;
      /**
       * Merged over the code's. A setting of null takes the code's away
       */
      settings?: {
        maxOutputTokens?: number | null;
        temperature?: number | null;
        topP?: number | null;
        topK?: number | null;
        presencePenalty?: number | null;
        frequencyPenalty?: number | null;
        stopSequences?: string[] | null;
        seed?: number | null;
        reasoning?: "provider-default" | "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max" | null;
        providerOptions?: {
          [k: string]: {
            [k: string]: unknown;
          };
        } | null;
      };
      /**
       * An earlier version, whole, in place of content, model and settings
       */
      version?: number;
      variables?: {
        [k: string]: unknown;
      };
    };
    response: PromptPreview;
  };
  "POST /v1/query": {
    body: Query;
    response: QueryResult;
  };
  "POST /v1/queues/{name}/pause": {
    response: Queue;
  };
  "POST /v1/queues/{name}/resume": {
    response: Queue;
  };
  "POST /v1/runs/bulk": {
    body: {
      action: "cancel" | "retry" | "replay";
      filter: {
        task?: string;
        status?:
          | "DELAYED"
          | "QUEUED"
          | "EXECUTING"
          | "WAITING"
          | "PENDING_VERSION"
          | "COMPLETED"
          | "FAILED"
          | "CANCELED"
          | "EXPIRED"
          | "TIMED_OUT"
          | "CRASHED";
        tag?: string;
        ids?: string[];
      };
    };
    response: {
      id: string;
      publicAccessToken: string;
    };
  };
  "POST /v1/runs/{id}/approvals/{approvalId}": {
    body: {
      approved: boolean;
      reason?: string;
      actor?: string;
    };
    response: Approval;
  };
  "POST /v1/runs/{id}/cancel": {
    response: Run;
  };
  "POST /v1/runs/{id}/replay": {
    response: {
      id: string;
      publicAccessToken: string;
    };
  };
  "POST /v1/runs/{id}/reschedule": {
    body: {
      delay:
        | string
        | {
            [k: string]: number;
          };
    };
    response: Run;
  };
  "POST /v1/runs/{id}/retry": {
    response: Run;
  };
  "POST /v1/schedules": {
    body: {
      task: string;
      cron: string;
      timezone?: string;
      deduplicationKey?: string;
      externalId?: string;
      options?: TriggerOptions;
      overlap?: "allow" | "skip";
      jitter?:
        | string
        | {
            [k: string]: number;
          };
    };
    response: Schedule;
  };
  "POST /v1/schedules/{id}/run": {
    response: {
      id: string;
      publicAccessToken: string;
    };
  };
  "POST /v1/tasks/{task}/batch": {
    body: {
      items: {
        payload?: unknown;
        options?: TriggerOptions;
      }[];
    };
    response: {
      batchId: string;
      runs: {
        id: string;
      }[];
    };
  };
  "POST /v1/tasks/{task}/trigger": {
    body: {
      payload?: unknown;
      options?: TriggerOptions;
    };
    response: {
      id: string;
      publicAccessToken: string;
    };
  };
  "POST /v1/waitpoints": {
    body: {
      timeout?:
        | string
        | {
            [k: string]: number;
          };
    };
    response: {
      id: string;
      url: string;
    };
  };
  "POST /v1/waitpoints/{id}/callback/{secret}": {
    response: {
      id: string;
      status: "WAITING" | "COMPLETED" | "TIMED_OUT";
    };
  };
  "POST /v1/waitpoints/{id}/complete": {
    body: {
      output?: unknown;
    };
    response: {
      id: string;
      status: "WAITING" | "COMPLETED" | "TIMED_OUT";
    };
  };
  "PUT /v1/prompts/{id}/override": {
    body: {
      reason?: string;
      actor?: string;
      content?: string;
      model?: string;
      /**
       * Merged over the code's. A setting of null takes the code's away
       */
      settings?: {
        maxOutputTokens?: number | null;
        temperature?: number | null;
        topP?: number | null;
        topK?: number | null;
        presencePenalty?: number | null;
        frequencyPenalty?: number | null;
        stopSequences?: string[] | null;
        seed?: number | null;
        reasoning?: "provider-default" | "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max" | null;
        providerOptions?: {
          [k: string]: {
            [k: string]: unknown;
          };
        } | null;
      };
      /**
       * An earlier version, whole, in place of content, model and settings
       */
      version?: number;
      /**
       * Of chats and runs. By default, all
       */
      percentage?: number;
    };
    response: Prompt;
  };
  "PUT /v1/queues/{name}/override": {
    body: {
      concurrency?: {
        total?: number;
        perKey?: number;
      };
      rateLimit?: {
        limit: number;
        per:
          | string
          | {
              [k: string]: number;
            };
      };
    };
    response: Queue;
  };
}
export interface Prompt {
  id: string;
  description: string | null;
  variables: string[];
  code: PromptVersion;
  override: {
    version: number;
    source: "code" | "override";
    content: string;
    model: string | null;
    settings: {
      [k: string]: unknown;
    };
    createdAt: string;
    /**
     * What it sets. The rest follows the code
     */
    fields: ("content" | "model" | "settings")[];
    percentage: number;
    actor: string | null;
    reason: string | null;
    updatedAt: string;
    /**
     * Why this deployment ignores it
     */
    problem: string | null;
  } | null;
}
export interface PromptVersion {
  version: number;
  source: "code" | "override";
  content: string;
  model: string | null;
  settings: {
    [k: string]: unknown;
  };
  createdAt: string;
}
export interface Queue {
  name: string;
  paused: boolean;
  overridden: boolean;
  concurrency: {
    total: number | null;
    perKey: number | null;
  };
  rateLimit: {
    limit: number;
    perMs: number;
  } | null;
  running: number;
  queued: number;
  /**
   * The 100 concurrency keys with most runs queued
   */
  keys: {
    key: string;
    running: number;
    queued: number;
  }[];
}
export interface Approval {
  id: string;
  chatId: string | null;
  runId: string | null;
  toolName: string;
  input?: unknown;
  status: "pending" | "approved" | "denied" | "expired" | "superseded";
  actor: string | null;
  reason: string | null;
  requestedAt: string;
  expiresAt: string | null;
  resolvedAt: string | null;
}
export interface Chat {
  id: string;
  agent: string;
  owner: string | null;
  title: string | null;
  tags: string[];
  metadata: {
    [k: string]: unknown;
  };
  status: "idle" | "running" | "waiting" | "closed";
  createdAt: string;
  expiresAt: string | null;
  pendingApprovals: Approval[];
}
export interface Spend {
  /**
   * US dollars, for the calls that have a price. Null if there were calls and none has
   */
  cost: number | null;
  /**
   * Failed attempts included
   */
  calls: number;
  /**
   * Calls that succeeded, and are not in `cost`
   */
  unpricedCalls: number;
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
  reasoningTokens: number;
}
export interface Span {
  id: string;
  parentId: string | null;
  /**
   * run, turn, step, llm, tool, approval, verdict, wait, token, trigger, subtask, steering, hook, action, span or log
   */
  kind: string;
  name: string;
  status: "running" | "ok" | "error" | "interrupted" | "canceled";
  startedAt: string;
  endedAt: string | null;
  attributes: {
    [k: string]: unknown;
  };
  /**
   * The run that it is part of
   */
  runId: string | null;
  /**
   * The id of the assistant message that it went into
   */
  turnId: string | null;
}
export interface ErrorGroup {
  fingerprint: string;
  task: string | null;
  agent: string | null;
  name: string;
  /**
   * Of the latest failure that is still stored
   */
  message: string | null;
  status: "open" | "resolved" | "ignored";
  count: number;
  firstSeenAt: string;
  lastSeenAt: string;
}
export interface Health {
  status: "ok" | "degraded";
  /**
   * Each with its fix
   */
  problems: string[];
  traceStore: {
    driver: "libsql" | "embedded";
    reachable: boolean;
    schemaVersion: number | null;
  };
  /**
   * In the last 24 hours
   */
  dropped: {
    content: number;
    spans: number;
    exports: number;
  } | null;
  lastCronTickAt: string | null;
  parkedRuns: number | null;
}
export interface LogLine {
  id: string;
  at: string;
  level: "debug" | "info" | "warn" | "error";
  message: string;
  fields?: unknown;
  task: string | null;
  agent: string | null;
  runId: string | null;
  chatId: string | null;
  turnId: string | null;
}
export interface PromptChange {
  action: "deployed" | "overridden" | "reapplied" | "rolled_back" | "removed";
  version: number;
  percentage: number | null;
  actor: string | null;
  reason: string | null;
  deployment: string | null;
  createdAt: string;
}
export interface Run {
  id: string;
  taskIdentifier: string;
  version: number;
  status:
    | "DELAYED"
    | "QUEUED"
    | "EXECUTING"
    | "WAITING"
    | "PENDING_VERSION"
    | "COMPLETED"
    | "FAILED"
    | "CANCELED"
    | "EXPIRED"
    | "TIMED_OUT"
    | "CRASHED";
  tags: string[];
  error: {
    name: string;
    message: string;
  } | null;
  parentRunId: string | null;
  chatId: string | null;
  scheduleId: string | null;
  deployment: string | null;
  createdAt: string;
  startedAt: string | null;
  finishedAt: string | null;
  output?: unknown;
  metadata: {
    [k: string]: unknown;
  };
  attempt: number;
  priority: number;
  concurrencyKey: string | null;
  delayedUntil: string | null;
  /**
   * Where its steps execute now, or last did
   */
  runOn: "object" | "consumer";
  pendingApprovals: Approval[];
}
export interface Schedule {
  id: string;
  task: string;
  cron: string;
  timezone: string;
  declared: boolean;
  active: boolean;
  /**
   * Its task is not deployed, so it starts no runs
   */
  orphaned: boolean;
  deduplicationKey: string | null;
  externalId: string | null;
  options?: unknown;
  overlap: "allow" | "skip";
  jitterMs: number;
  nextRun: string | null;
  lastRun: string | null;
  createdAt: string;
}
export interface TriggerOptions {
  delay?:
    | string
    | {
        [k: string]: number;
      };
  ttl?:
    | string
    | {
        [k: string]: number;
      };
  priority?: number;
  concurrencyKey?: string;
  tags?: string | string[];
  metadata?: {
    [k: string]: unknown;
  };
  idempotencyKey?: string;
  idempotencyKeyTTL?:
    | string
    | {
        [k: string]: number;
      };
  idempotencyKeyScope?: "run" | "global";
  debounce?: {
    key: string;
    delay:
      | string
      | {
          [k: string]: number;
        };
    maxDelay?:
      | string
      | {
          [k: string]: number;
        };
    mode?: "leading" | "trailing";
  };
}
export interface PromptPreview {
  id: string;
  /**
   * Null for a draft
   */
  version: number | null;
  text: string;
  model: string | null;
  settings: {
    [k: string]: unknown;
  };
}
export interface Query {
  from: "runs" | "turns" | "modelCalls" | "scores";
  /**
   * Fields, or "count", and sum, mean, min, max, distinct or p50 to p99.9 of a field, as "sum(cost)"
   */
  select?: string | string[];
  where?: {
    [k: string]:
      | string
      | number
      | boolean
      | null
      | (string | number | boolean | null)[]
      | {
          not?: string | number | boolean | null | (string | number | boolean | null)[];
          gt?: string | number;
          gte?: string | number;
          lt?: string | number;
          lte?: string | number;
          contains?: string;
        };
  };
  groupBy?: string | string[];
  /**
   * Also groups by time, in the column "time"
   */
  bucket?:
    | string
    | {
        [k: string]: number;
      };
  /**
   * A time such as "2027-01-31T09:00:00Z", a date, or how long ago, such as "24h"
   */
  since?: string;
  /**
   * A time such as "2027-01-31T09:00:00Z", a date, or how long ago, such as "24h"
   */
  until?: string;
  /**
   * Columns of the result. "-sum(cost)" puts the highest first
   */
  orderBy?: string | string[];
  limit?: number;
  format?: "json" | "csv";
}
export interface QueryResult {
  columns: string[];
  data: {
    [k: string]: string | number | null;
  }[];
  /**
   * Whether there were more rows than `limit`
   */
  truncated: boolean;
}
