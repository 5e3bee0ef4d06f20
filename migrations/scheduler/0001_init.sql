CREATE TABLE schedules (
  id TEXT PRIMARY KEY,
  task TEXT NOT NULL,
  cron TEXT NOT NULL,
  timezone TEXT NOT NULL,
  next_at INTEGER,
  last_at INTEGER
) WITHOUT ROWID;

CREATE INDEX schedules_next ON schedules (next_at);
