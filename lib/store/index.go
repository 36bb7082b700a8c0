package store

import (
	"bytes"
	"errors"

	"agentutils/lib/event"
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
	known := map[string]int{}
	err = eachEvent(db, func(row, _ int64, e event.Event) {
		offset := byte(row % blockSize)
		for word := range words(fold(searchText(e.Message))) {
			if i, ok := known[word]; !ok {
				known[word], entries = len(entries), append(entries, entry{word, []byte{offset}})
			} else if offsets := entries[i].offsets; offsets[len(offsets)-1] != offset {
				entries[i].offsets = append(offsets, offset)
			}
		}
	}, "id BETWEEN ? AND ? AND type = 'message' ORDER BY id", block*blockSize, (block+1)*blockSize-1)
	if errors.Is(err, errDamaged) {
		err = nil // one session's unreadable event must not stop every session's appends
	}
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
