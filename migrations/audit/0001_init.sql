CREATE TABLE audit (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  at INTEGER NOT NULL,
  actor TEXT NOT NULL,
  role TEXT NOT NULL,
  key_id TEXT,
  action TEXT NOT NULL,
  target TEXT,
  details TEXT NOT NULL,
  outcome TEXT NOT NULL,
  error TEXT
);

CREATE INDEX audit_by_time ON audit (at);

CREATE INDEX audit_by_actor ON audit (actor COLLATE NOCASE);

CREATE INDEX audit_by_action ON audit (action);

CREATE INDEX audit_by_target ON audit (target);
