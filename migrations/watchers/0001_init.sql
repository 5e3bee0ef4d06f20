CREATE TABLE watchers (
  address TEXT NOT NULL,
  journal_id TEXT NOT NULL,
  key TEXT NOT NULL,
  PRIMARY KEY (address, journal_id, key)
) WITHOUT ROWID;
