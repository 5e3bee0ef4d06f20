CREATE TABLE datasets (
  id TEXT PRIMARY KEY,
  cases INTEGER NOT NULL,
  bytes INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE evals (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  name TEXT NOT NULL,
  status TEXT NOT NULL
);

CREATE TABLE cases (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  baseline TEXT,
  body TEXT NOT NULL
);

CREATE TABLE results (
  number INTEGER PRIMARY KEY,
  path TEXT,
  failed INTEGER NOT NULL,
  duration_ms INTEGER,
  cost REAL,
  scores TEXT NOT NULL,
  detail TEXT NOT NULL
);
