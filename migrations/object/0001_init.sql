-- The tables that every chat, run and scheduler object has. WITHOUT ROWID halves the rows billed for a write.
CREATE TABLE records (
  name TEXT PRIMARY KEY,
  body BLOB NOT NULL
) WITHOUT ROWID;

CREATE TABLE pieces (
  ref TEXT NOT NULL,
  position INTEGER NOT NULL,
  bytes BLOB NOT NULL,
  PRIMARY KEY (ref, position)
);

CREATE TABLE outbox (
  lane TEXT NOT NULL,
  position INTEGER NOT NULL,
  size INTEGER NOT NULL,
  due_at INTEGER NOT NULL,
  tries INTEGER NOT NULL,
  body BLOB NOT NULL,
  value BLOB,
  PRIMARY KEY (lane, position)
) WITHOUT ROWID;

CREATE TABLE entries (
  key TEXT PRIMARY KEY,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  state TEXT NOT NULL,
  attempts INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  started_at INTEGER NOT NULL,
  wake_at INTEGER,
  seq INTEGER,
  ref TEXT,
  within TEXT,
  position INTEGER NOT NULL,
  size INTEGER NOT NULL,
  value BLOB
) WITHOUT ROWID;
