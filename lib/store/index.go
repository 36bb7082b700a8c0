package store

import (
	"bytes"
	"database/sql"
	"math"
)

// The search index says which messages hold each word. It is built for a block
// of events at a time, by the append that completes the block; a search reads the
// last, incomplete block directly. SQLite's own full-text index would cost every
// append more, and would keep a removed message's words until all of it was rewritten.
//
// A block's words are spread over buckets by their first bytes, one row for each,
// and a bucket's rows lie together. So a search reads one bucket for each word.
// A row is a run of entries: a newline, the word, a space, a count less one, and
// that many offsets of events in the block. Counts and offsets are one byte each.
const (
	blockSize = 256
	buckets   = 64
	// A word of at least so many bytes also finds the words that begin with it.
	prefixBytes = 3
)

func bucketOf(word string) int64 {
	var hash uint32
	for i := range min(len(word), prefixBytes) {
		hash = (hash + uint32(word[i])) * 2654435761
	}
	return int64(hash>>16) % buckets
}

func placeOf(bucket, block int64) int64 { return bucket<<40 | block }

// indexBlock writes a block's rows afresh from the events that it now has.
func indexBlock(tx conn, block int64) error {
	rows, err := blockEntries(tx, block)
	if err != nil {
		return err
	}
	return writeBlock(tx, block, rows)
}

// reindex takes deleted events out of the index. The last block needs no rows,
// and giving it some would make a removal take up space.
func reindex(tx conn, blocks []int64) error {
	last, err := lastBlock(tx)
	for _, block := range blocks {
		switch {
		case err != nil:
		case block < last:
			err = indexBlock(tx, block)
		default:
			err = writeBlock(tx, block, [buckets][]byte{})
		}
	}
	return err
}

func lastBlock(db conn) (block int64, err error) {
	err = db.Get(&block, "SELECT ifnull(max(id), 0) / ? FROM events", blockSize)
	return block, err
}

func writeBlock(tx conn, block int64, rows [buckets][]byte) (err error) {
	for bucket, entries := range rows {
		place := placeOf(int64(bucket), block)
		if entries == nil {
			_, err = tx.Exec("DELETE FROM words WHERE place = ?", place)
		} else {
			_, err = tx.Exec("REPLACE INTO words VALUES (?, ?)", place, entries)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func blockEntries(db conn, block int64) (rows [buckets][]byte, err error) {
	type entry struct {
		word    string
		offsets []byte
	}
	var entries []entry
	known := make(map[string]int, 4096)
	err = eachEvent(db, func(row eventRow) error {
		e, err := row.decode()
		if err != nil || e.Message == nil {
			return nil // one session's damaged event must not stop every session's appends
		}
		offset := byte(row.id % blockSize)
		for word := range words(fold(searchText(e.Message))) {
			if i, ok := known[word]; !ok {
				known[word], entries = len(entries), append(entries, entry{word, []byte{offset}})
			} else if offsets := entries[i].offsets; offsets[len(offsets)-1] != offset {
				entries[i].offsets = append(offsets, offset)
			}
		}
		return nil
	}, "id BETWEEN ? AND ? AND type = 'message' ORDER BY id", block*blockSize, (block+1)*blockSize-1)
	for _, e := range entries {
		row := &rows[bucketOf(e.word)]
		*row = append(append(append(append(*row, '\n'), e.word...), ' ', byte(len(e.offsets)-1)), e.offsets...)
	}
	return rows, err
}

// entryPrefix returns the bytes that begin the entries which a word finds.
func entryPrefix(word string) []byte {
	if len(word) < prefixBytes {
		return []byte("\n" + word + " ")
	}
	return []byte("\n" + word)
}

// offsetSet has a bit for each event of a block.
type offsetSet [blockSize / 64]uint64

var allOffsets = offsetSet{math.MaxUint64, math.MaxUint64, math.MaxUint64, math.MaxUint64}

func (s offsetSet) has(offset byte) bool { return s[offset/64]&(1<<(offset%64)) != 0 }

func (s offsetSet) and(other offsetSet) offsetSet {
	for i := range s {
		s[i] &= other[i]
	}
	return s
}

// offsetsIn returns the events of a row's entries that begin with prefix.
func offsetsIn(entries, prefix []byte) (set offsetSet) {
	for {
		space := bytes.IndexByte(entries, ' ')
		if space < 0 || space+1 == len(entries) {
			return set
		}
		end := min(len(entries), space+3+int(entries[space+1]))
		if bytes.HasPrefix(entries, prefix) {
			for _, offset := range entries[space+2 : end] {
				set[offset/64] |= 1 << (offset % 64)
			}
		}
		entries = entries[end:]
	}
}

// offsetsOf returns the events with a word, for each block from start up to end that has any.
func offsetsOf(db conn, word string, start, end int64) (map[int64]offsetSet, error) {
	prefix, base := entryPrefix(word), placeOf(bucketOf(word), 0)
	rows, err := db.Query("SELECT place, entries FROM words WHERE place >= ? AND place < ? AND instr(entries, ?)", base+start, base+end, prefix)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	found := map[int64]offsetSet{}
	var place int64
	var entries sql.RawBytes
	for rows.Next() {
		if err := rows.Scan(&place, &entries); err != nil {
			return nil, err
		}
		found[place-base] = offsetsIn(entries, prefix)
	}
	return found, rows.Err()
}
