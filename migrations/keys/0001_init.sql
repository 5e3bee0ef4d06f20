CREATE TABLE keys (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  name TEXT NOT NULL,
  role TEXT NOT NULL,
  hash TEXT NOT NULL,
  hint TEXT NOT NULL,
  created_by TEXT,
  created_at INTEGER NOT NULL,
  expires_at INTEGER,
  revoked_at INTEGER
);

CREATE TABLE sessions (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  holder TEXT NOT NULL,
  link TEXT UNIQUE,
  ended INTEGER NOT NULL,
  kept_until INTEGER NOT NULL
);

CREATE INDEX sessions_by_holder ON sessions (holder, ended);

CREATE INDEX sessions_by_age ON sessions (kept_until);
