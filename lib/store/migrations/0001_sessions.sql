-- Every process parses this schema when it starts, and every index is one more
-- page for a commit to write. Times are Unix milliseconds.

CREATE TABLE sessions (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  name TEXT, title TEXT, workspace TEXT, terminal TEXT,
  agent TEXT, model TEXT, thinking TEXT, team TEXT, tool TEXT,
  parent TEXT, started_by TEXT, subagent INT, unlogged INT, hidden INT,
  level INT, sandbox INT, host TEXT, pid INT, activity TEXT, detail TEXT, paused INT, awaiting TEXT,
  created_at INT, updated_at INT, last_seq INT,
  input INT, output INT, cache_read INT, cache_write INT, cost_usd REAL
);
CREATE UNIQUE INDEX sessions_by_name ON sessions (name) WHERE name != '';
CREATE INDEX sessions_by_time ON sessions (updated_at);
CREATE INDEX sessions_by_workspace ON sessions (workspace, updated_at);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent != '';
CREATE INDEX sessions_by_starter ON sessions (started_by) WHERE started_by != '';
CREATE INDEX sessions_unended ON sessions (number) WHERE activity != 'ended' OR awaiting != '';

-- codec.go explains packed and rest. session is a number in sessions.
CREATE TABLE events (
  id INTEGER PRIMARY KEY, session INT, seq INT, type TEXT, rest BLOB, packed BLOB,
  UNIQUE (session, seq)
);

-- index.go explains this one.
CREATE TABLE words (place INTEGER PRIMARY KEY, entries BLOB);

-- What budgets read: exact times, for as long as the session exists.
CREATE TABLE spending (
  session INT, time INT, requests INT, unpriced INT,
  input INT, output INT, cache_read INT, cache_write INT, cost_usd REAL,
  PRIMARY KEY (session, time)
) WITHOUT ROWID;

-- What reports read: sums for each quarter of an hour, which outlive the session.
-- root is the id of the session at the top of the tree.
CREATE TABLE totals (
  quarter INT, root TEXT, model TEXT, workspace TEXT, team TEXT, requests INT, unpriced INT,
  input INT, output INT, cache_read INT, cache_write INT, cost_usd REAL,
  PRIMARY KEY (quarter, root, model, workspace, team)
) WITHOUT ROWID;

CREATE TABLE trust (path TEXT PRIMARY KEY, trusted INT, pin TEXT, decided_at INT) WITHOUT ROWID;

CREATE TABLE finished_items (digest BLOB UNIQUE, session TEXT, result BLOB);
