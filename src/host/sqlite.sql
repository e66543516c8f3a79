CREATE TABLE turnkeep_schema (version INTEGER NOT NULL) STRICT;
INSERT INTO turnkeep_schema VALUES (1);

-- Rowid tables: in one without, a large value would slow every search that passes its row.
CREATE TABLE turnkeep_entries (
  channel BLOB NOT NULL,
  key BLOB NOT NULL,
  value BLOB NOT NULL,
  finished_at INTEGER,
  PRIMARY KEY (channel, key)
) STRICT;
CREATE INDEX turnkeep_entries_finished ON turnkeep_entries (finished_at) WHERE finished_at IS NOT NULL;

CREATE TABLE turnkeep_frames (
  channel BLOB NOT NULL,
  log INTEGER NOT NULL,
  position INTEGER NOT NULL,
  expires_at INTEGER,
  audience BLOB,
  frame BLOB NOT NULL,
  PRIMARY KEY (channel, log, position)
) STRICT;
CREATE INDEX turnkeep_frames_expiry ON turnkeep_frames (expires_at) WHERE expires_at IS NOT NULL;
