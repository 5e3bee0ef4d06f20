CREATE TABLE stint_wakes (
  address TEXT PRIMARY KEY,
  id TEXT NOT NULL,
  due_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE INDEX stint_wakes_due ON stint_wakes (due_at);
