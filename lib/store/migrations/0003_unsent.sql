-- What a chat's user had written and not sent when it ended. session is NULL if
-- the conversation had not begun.
CREATE TABLE unsent (workspace TEXT, session TEXT REFERENCES sessions (id) ON DELETE CASCADE, content BLOB);
