CREATE TABLE messages (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  role TEXT NOT NULL,
  format INTEGER NOT NULL,
  size INTEGER NOT NULL,
  body BLOB NOT NULL
);

CREATE TABLE inbox (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  reply_id TEXT NOT NULL,
  size INTEGER NOT NULL,
  body BLOB NOT NULL
);

CREATE TABLE approvals (
  id TEXT PRIMARY KEY,
  message_id TEXT NOT NULL,
  tool_call_id TEXT NOT NULL,
  tool_name TEXT NOT NULL,
  approver TEXT NOT NULL,
  status TEXT NOT NULL,
  requested_at INTEGER NOT NULL,
  expires_at INTEGER,
  resolved_at INTEGER,
  actor TEXT,
  reason TEXT,
  input BLOB NOT NULL
) WITHOUT ROWID;
