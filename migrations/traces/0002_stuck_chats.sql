CREATE TABLE stint_stuck_chats (
  id TEXT PRIMARY KEY,
  revision INTEGER NOT NULL,
  source TEXT NOT NULL,
  since INTEGER
) WITHOUT ROWID;
