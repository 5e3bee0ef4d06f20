ALTER TABLE schedules ADD COLUMN revision INTEGER NOT NULL DEFAULT 1;

ALTER TABLE schedules ADD COLUMN last_extra_at INTEGER;

CREATE INDEX schedules_padded_key ON schedules (task) WHERE deduplication_key <> trim(deduplication_key, char(9, 10, 13, 32));
