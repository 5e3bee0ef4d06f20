CREATE TABLE approvals (
  id TEXT PRIMARY KEY,
  parent_span_id TEXT NOT NULL,
  call_id TEXT NOT NULL,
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
