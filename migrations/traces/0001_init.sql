-- docs/queries.md describes these tables. The database may be shared with the team's own, hence the prefix.
CREATE TABLE stint_runs (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  path TEXT NOT NULL,
  task TEXT NOT NULL,
  version INTEGER NOT NULL,
  agent TEXT,
  owner TEXT,
  tags TEXT NOT NULL,
  status TEXT NOT NULL,
  parent_run_id TEXT,
  chat_id TEXT,
  schedule_id TEXT,
  eval_id TEXT,
  deployment TEXT,
  error TEXT,
  created_at INTEGER NOT NULL,
  started_at INTEGER,
  finished_at INTEGER,
  due_at INTEGER
);

CREATE INDEX stint_runs_created ON stint_runs (created_at, id);

CREATE INDEX stint_runs_task ON stint_runs (task, created_at, id);

CREATE INDEX stint_runs_status ON stint_runs (status, created_at, id);

CREATE INDEX stint_runs_task_status ON stint_runs (task, status, created_at, id);

CREATE INDEX stint_runs_due ON stint_runs (due_at) WHERE due_at IS NOT NULL;

CREATE INDEX stint_runs_live ON stint_runs (task, version) WHERE finished_at IS NULL;

CREATE TABLE stint_tags (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  tag TEXT NOT NULL,
  run_id TEXT NOT NULL,
  created_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX stint_tags_tag ON stint_tags (tag, created_at, run_id);

CREATE INDEX stint_tags_source ON stint_tags (source);

CREATE TABLE stint_chats (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  agent TEXT NOT NULL,
  owner TEXT,
  title TEXT,
  tags TEXT NOT NULL,
  metadata TEXT NOT NULL,
  status TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  expires_at INTEGER,
  due_at INTEGER
);

CREATE INDEX stint_chats_created ON stint_chats (created_at, id);

CREATE INDEX stint_chats_owner ON stint_chats (owner, created_at, id);

CREATE INDEX stint_chats_agent ON stint_chats (agent, created_at, id);

CREATE INDEX stint_chats_due ON stint_chats (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE stint_chat_tags (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  tag TEXT NOT NULL,
  chat_id TEXT NOT NULL,
  created_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX stint_chat_tags_tag ON stint_chat_tags (tag, created_at, chat_id);

CREATE INDEX stint_chat_tags_source ON stint_chat_tags (source);

CREATE TABLE stint_approvals (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  chat_id TEXT,
  run_id TEXT,
  tool_name TEXT NOT NULL,
  input TEXT,
  status TEXT NOT NULL,
  actor TEXT,
  reason TEXT,
  created_at INTEGER NOT NULL,
  expires_at INTEGER,
  resolved_at INTEGER
);

CREATE INDEX stint_approvals_status ON stint_approvals (status, created_at, id);

CREATE INDEX stint_approvals_run ON stint_approvals (run_id, status, created_at, id) WHERE run_id IS NOT NULL;

CREATE INDEX stint_approvals_chat ON stint_approvals (chat_id, status, created_at, id) WHERE chat_id IS NOT NULL;

CREATE INDEX stint_approvals_resolved ON stint_approvals (resolved_at) WHERE resolved_at IS NOT NULL;

CREATE TABLE stint_spans (
  ordinal INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  path TEXT NOT NULL,
  position INTEGER NOT NULL,
  trace_id TEXT NOT NULL,
  parent_id TEXT,
  run_id TEXT,
  chat_id TEXT,
  turn_id TEXT,
  task TEXT,
  agent TEXT,
  kind TEXT NOT NULL,
  status TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  ended_at INTEGER,
  size INTEGER NOT NULL,
  name TEXT NOT NULL,
  search TEXT,
  attributes TEXT NOT NULL
);

CREATE INDEX stint_spans_path ON stint_spans (path, position);

CREATE INDEX stint_spans_ended ON stint_spans (ended_at) WHERE ended_at IS NOT NULL;

CREATE INDEX stint_spans_logs ON stint_spans (started_at) WHERE kind = 'log';

CREATE TABLE stint_turns (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  path TEXT NOT NULL,
  chat_id TEXT NOT NULL,
  agent TEXT NOT NULL,
  owner TEXT,
  tags TEXT NOT NULL,
  deployment TEXT,
  status TEXT NOT NULL,
  error_name TEXT,
  started_at INTEGER NOT NULL,
  ended_at INTEGER
);

CREATE INDEX stint_turns_path ON stint_turns (path);

CREATE INDEX stint_turns_started ON stint_turns (started_at);

CREATE TABLE stint_model_calls (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  path TEXT NOT NULL,
  run_id TEXT,
  chat_id TEXT,
  turn_id TEXT,
  task TEXT,
  agent TEXT,
  owner TEXT,
  tags TEXT NOT NULL,
  deployment TEXT,
  eval_id TEXT,
  operation TEXT,
  provider TEXT,
  model TEXT NOT NULL,
  prompt TEXT,
  prompt_version INTEGER,
  status TEXT NOT NULL,
  finish_reason TEXT,
  input_tokens INTEGER,
  cached_input_tokens INTEGER,
  cache_write_tokens INTEGER,
  output_tokens INTEGER,
  reasoning_tokens INTEGER,
  cost REAL,
  first_chunk_ms INTEGER,
  started_at INTEGER NOT NULL,
  ended_at INTEGER NOT NULL
);

CREATE INDEX stint_model_calls_path ON stint_model_calls (path);

CREATE INDEX stint_model_calls_started ON stint_model_calls (started_at);

CREATE INDEX stint_model_calls_prompt ON stint_model_calls (prompt, started_at) WHERE prompt IS NOT NULL;

CREATE TABLE stint_scores (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  path TEXT NOT NULL,
  run_id TEXT,
  chat_id TEXT,
  turn_id TEXT,
  task TEXT,
  agent TEXT,
  owner TEXT,
  tags TEXT NOT NULL,
  eval_id TEXT,
  origin TEXT NOT NULL,
  scorer TEXT NOT NULL,
  value REAL,
  reason TEXT,
  error TEXT,
  actor TEXT,
  created_at INTEGER NOT NULL
);

CREATE INDEX stint_scores_path ON stint_scores (path);

CREATE INDEX stint_scores_created ON stint_scores (created_at, id);

CREATE TABLE stint_failures (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  path TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  run_id TEXT,
  chat_id TEXT,
  turn_id TEXT,
  deployment TEXT,
  message TEXT,
  novelty TEXT,
  failed_at INTEGER NOT NULL
);

CREATE INDEX stint_failures_fingerprint ON stint_failures (fingerprint, failed_at, id);

CREATE INDEX stint_failures_path ON stint_failures (path);

CREATE INDEX stint_failures_failed ON stint_failures (failed_at);

CREATE TABLE stint_errors (
  fingerprint TEXT PRIMARY KEY,
  task TEXT,
  agent TEXT,
  name TEXT NOT NULL,
  status TEXT NOT NULL,
  count INTEGER NOT NULL,
  first_seen_at INTEGER NOT NULL,
  last_seen_at INTEGER NOT NULL,
  status_at INTEGER
) WITHOUT ROWID;

CREATE INDEX stint_errors_status ON stint_errors (status, last_seen_at, fingerprint);

CREATE TABLE stint_drops (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  content INTEGER NOT NULL,
  spans INTEGER NOT NULL,
  exports INTEGER NOT NULL,
  dropped_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX stint_drops_dropped ON stint_drops (dropped_at);

CREATE TABLE stint_erased (
  source TEXT PRIMARY KEY,
  erased_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX stint_erased_erased ON stint_erased (erased_at);
