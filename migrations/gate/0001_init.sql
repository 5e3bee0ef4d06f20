CREATE TABLE tickets (
  run_id TEXT PRIMARY KEY,
  ticket INTEGER NOT NULL,
  key TEXT NOT NULL,
  rank REAL NOT NULL,
  arrival REAL NOT NULL,
  granted_at INTEGER
) WITHOUT ROWID;

CREATE INDEX tickets_waiting ON tickets (key, rank DESC, arrival) WHERE granted_at IS NULL;

CREATE INDEX tickets_granted ON tickets (granted_at) WHERE granted_at IS NOT NULL;

CREATE TABLE lines (
  key TEXT PRIMARY KEY,
  waiting INTEGER NOT NULL,
  held INTEGER NOT NULL,
  turn INTEGER NOT NULL,
  rank REAL
) WITHOUT ROWID;

CREATE INDEX lines_next ON lines (rank DESC, turn) WHERE rank IS NOT NULL;

CREATE TABLE starts (
  position INTEGER PRIMARY KEY,
  at INTEGER NOT NULL
);
