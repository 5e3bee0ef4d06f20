-- The database may be shared with the team's own tables, hence the prefix.
CREATE TABLE stint_runs (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  task TEXT NOT NULL,
  version INTEGER NOT NULL,
  tags TEXT NOT NULL,
  status TEXT NOT NULL,
  parent_run_id TEXT,
  chat_id TEXT,
  schedule_id TEXT,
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

CREATE INDEX stint_runs_due ON stint_runs (due_at) WHERE due_at IS NOT NULL;

CREATE INDEX stint_runs_live ON stint_runs (task, version) WHERE finished_at IS NULL;

CREATE TABLE stint_tags (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  tag TEXT NOT NULL,
  run_id TEXT NOT NULL
);

CREATE INDEX stint_tags_tag ON stint_tags (tag, run_id);

CREATE INDEX stint_tags_run ON stint_tags (run_id);

CREATE TABLE stint_chats (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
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

CREATE INDEX stint_chats_due ON stint_chats (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE stint_chat_tags (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  tag TEXT NOT NULL,
  chat_id TEXT NOT NULL
);

CREATE INDEX stint_chat_tags_tag ON stint_chat_tags (tag, chat_id);

CREATE INDEX stint_chat_tags_chat ON stint_chat_tags (chat_id);

CREATE TABLE stint_approvals (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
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

CREATE INDEX stint_approvals_run ON stint_approvals (run_id) WHERE run_id IS NOT NULL;

CREATE INDEX stint_approvals_chat ON stint_approvals (chat_id) WHERE chat_id IS NOT NULL;

CREATE TABLE stint_spans (
  ordinal INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  revision INTEGER NOT NULL,
  path TEXT NOT NULL,
  parent_id TEXT,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  status TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  ended_at INTEGER,
  size INTEGER NOT NULL,
  attributes TEXT NOT NULL
);

CREATE INDEX stint_spans_path ON stint_spans (path, started_at, size);
