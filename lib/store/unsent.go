package store

// KeepUnsent stores something that was written in a chat and not sent. It is
// removed with its session or, if there is none with that id, left to the workspace.
func (s *Store) KeepUnsent(id, workspace string, content []byte) error {
	return s.write(func(tx conn) error {
		_, err := tx.Exec("INSERT INTO unsent VALUES (?, (SELECT id FROM sessions WHERE id = ?), ?)", workspace, id, content)
		return err
	})
}

// TakeUnsent removes and returns, oldest first, what was kept for a session or left to a workspace.
func (s *Store) TakeUnsent(id, workspace string) (contents [][]byte, err error) {
	const wanted = " FROM unsent WHERE session = ? OR session ISNULL AND workspace = ?"
	var found bool // it seldom is, and a write would wait for other processes
	err = s.read(func(db conn) error { return db.Get(&found, "SELECT EXISTS (SELECT 1"+wanted+")", id, workspace) })
	if err != nil || !found {
		return nil, err
	}
	err = s.write(func(tx conn) error {
		if err := tx.Select(&contents, "SELECT content"+wanted+" ORDER BY rowid", id, workspace); err != nil {
			return err
		}
		_, err := tx.Exec("DELETE"+wanted, id, workspace)
		return err
	})
	if err != nil {
		return nil, err
	}
	return contents, nil
}
