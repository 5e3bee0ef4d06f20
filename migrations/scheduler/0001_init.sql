CREATE TABLE schedules (
  id TEXT PRIMARY KEY,
  task TEXT NOT NULL,
  cron TEXT NOT NULL,
  timezone TEXT NOT NULL,
  declared INTEGER NOT NULL,
  active INTEGER NOT NULL,
  deduplication_key TEXT,
  external_id TEXT,
  options TEXT NOT NULL,
  overlap TEXT NOT NULL,
  jitter_ms INTEGER NOT NULL,
  origin TEXT,
  created_at INTEGER NOT NULL,
  next_at INTEGER,
  last_at INTEGER,
  busy_with TEXT
);

CREATE INDEX schedules_next ON schedules (next_at) WHERE next_at IS NOT NULL;

CREATE INDEX schedules_declared ON schedules (declared) WHERE declared = 1;

CREATE INDEX schedules_external ON schedules (external_id, id) WHERE external_id IS NOT NULL;
