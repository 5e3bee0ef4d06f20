CREATE TABLE versions (
  version INTEGER PRIMARY KEY,
  hash TEXT NOT NULL,
  source TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  body TEXT NOT NULL
);

CREATE UNIQUE INDEX versions_hash ON versions (hash);

CREATE TABLE changes (
  number INTEGER PRIMARY KEY,
  action TEXT NOT NULL,
  version INTEGER NOT NULL,
  percentage REAL,
  actor TEXT,
  reason TEXT,
  deployment TEXT,
  created_at INTEGER NOT NULL
);
