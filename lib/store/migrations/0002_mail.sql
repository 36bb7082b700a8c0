-- A body is erased on delivery, because the receiver's log then has it.
CREATE TABLE mail (
  number INTEGER PRIMARY KEY, id TEXT UNIQUE, recipient TEXT REFERENCES sessions (id) ON DELETE CASCADE,
  sender TEXT, label TEXT, notice INT, urgent INT, awaited INT, wake INT, hops INT, origin INT, digest TEXT,
  stage INT, delivered_at INT, answer TEXT, body TEXT
);
CREATE INDEX mail_by_recipient ON mail (recipient, stage);

CREATE TABLE hosting (
  session TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,
  conversation TEXT, fork_of TEXT, move_to TEXT, watched INT, borrowed INT
) WITHOUT ROWID;
