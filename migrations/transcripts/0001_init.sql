-- In the team's own database, where their own migrations may have made these already.
CREATE TABLE IF NOT EXISTS stint_transcript_messages (
  chat_id TEXT NOT NULL,
  id TEXT NOT NULL,
  position INTEGER NOT NULL,
  agent TEXT NOT NULL,
  owner TEXT,
  role TEXT NOT NULL,
  size INTEGER NOT NULL,
  body TEXT,
  PRIMARY KEY (chat_id, id)
);

CREATE INDEX IF NOT EXISTS stint_transcript_order ON stint_transcript_messages (chat_id, position);

CREATE TABLE IF NOT EXISTS stint_transcript_pieces (
  chat_id TEXT NOT NULL,
  id TEXT NOT NULL,
  piece INTEGER NOT NULL,
  body TEXT NOT NULL,
  PRIMARY KEY (chat_id, id, piece)
);
