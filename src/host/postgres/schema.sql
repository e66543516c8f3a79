CREATE TABLE IF NOT EXISTS {schema}turnkeep_schema (version bigint PRIMARY KEY);
INSERT INTO {schema}turnkeep_schema SELECT 1 WHERE NOT EXISTS (SELECT FROM {schema}turnkeep_schema);

CREATE TABLE IF NOT EXISTS {schema}turnkeep_entries (
  channel bytea NOT NULL,
  key bytea NOT NULL,
  value bytea NOT NULL,
  finished_at bigint,
  PRIMARY KEY (channel, key)
);
CREATE INDEX IF NOT EXISTS turnkeep_entries_finished ON {schema}turnkeep_entries (finished_at)
  WHERE finished_at IS NOT NULL;

CREATE TABLE IF NOT EXISTS {schema}turnkeep_frames (
  channel bytea NOT NULL,
  log bigint NOT NULL,
  position bigint NOT NULL,
  expires_at bigint,
  audience bytea,
  frame bytea NOT NULL,
  PRIMARY KEY (channel, log, position)
);
CREATE INDEX IF NOT EXISTS turnkeep_frames_expiry ON {schema}turnkeep_frames (expires_at)
  WHERE expires_at IS NOT NULL;
