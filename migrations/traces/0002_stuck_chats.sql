CREATE TABLE stint_stuck_chats (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  since INTEGER
) WITHOUT ROWID;

CREATE INDEX stint_stuck_chats_since ON stint_stuck_chats (since);
