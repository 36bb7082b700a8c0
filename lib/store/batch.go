package store

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
)

func itemDigest(batch, key string) []byte {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %s%s", len(batch), batch, key))
	return digest[:]
}

// FinishedItem returns the result that FinishItem stored for an item of a named batch.
func (s *Store) FinishedItem(batch, key string) (json.RawMessage, bool, error) {
	var result []byte
	err := s.read(func(db conn) error {
		return db.Get(&result, "SELECT result FROM finished_items WHERE digest = ?", itemDigest(batch, key))
	})
	if errors.Is(err, sql.ErrNoRows) {
		return nil, false, nil
	}
	return result, err == nil, err
}

// FinishItem keeps an item's result for as long as its session exists. A result
// is conversation text, so that of an unlogged session is not kept.
func (s *Store) FinishItem(batch, key, sessionID string, result json.RawMessage) error {
	return s.write(func(tx conn) error {
		_, err := tx.Exec(`REPLACE INTO finished_items SELECT ?1, ?2, ?3
			WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE id = ?2 AND unlogged)`, itemDigest(batch, key), sessionID, []byte(result))
		return err
	})
}
