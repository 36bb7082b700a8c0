package store

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentutils/lib/event"
)

const (
	// maxLookups is how many of a query's words go to the index. The rest are only checked in the messages.
	maxLookups = 8
	// windowBlocks are looked up at a time, newest first, so that a search can stop early.
	windowBlocks = 128
	maxStrays    = 1000
)

// Query asks for the messages that hold all the words of Text. No character has a special meaning.
type Query struct {
	Text      string
	Phrase    bool   // the words must follow one another
	Every     bool   // every such message, not only the newest of each session
	Workspace string // "" for all
	Limit     int    // 0 for all
}

// Hit is a message that a search found.
type Hit struct {
	Session Session
	Seq     int64
	Time    int64
	Role    event.Role
	Snippet string // one safe line around the match
}

type search struct {
	Query
	terms    []string       // folded; a message must contain each
	lookups  []string       // the longest of their words, longest first
	inScope  map[int64]bool // numbers of the workspace's sessions, if there is one
	strays   int            // candidates that proved to be of other workspaces
	blocks   map[int64]bool // those with events of the workspace, once there have been many strays
	sessions map[int64]Session
	hits     []Hit
}

var errEnough = errors.New("enough hits")

// Search returns matching messages, newest first.
func (s *Store) Search(q Query) ([]Hit, error) {
	run := search{Query: q, terms: strings.Fields(fold(q.Text)), sessions: map[int64]Session{}}
	run.lookups = slices.Compact(slices.SortedFunc(words(strings.Join(run.terms, " ")), func(a, b string) int {
		return cmp.Or(len(b)-len(a), cmp.Compare(a, b))
	}))
	if run.lookups = run.lookups[:min(len(run.lookups), maxLookups)]; len(run.lookups) == 0 {
		return nil, nil
	}
	if q.Phrase {
		run.terms = []string{strings.Join(run.terms, " ")}
	}
	if err := s.read(run.in); err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	return run.hits, nil
}

func (s *search) in(db conn) error {
	if s.Workspace != "" {
		var numbers []int64
		if err := db.Select(&numbers, "SELECT number FROM sessions WHERE workspace = ?", s.Workspace); err != nil {
			return err
		}
		s.inScope = setOf(numbers)
	}
	last, err := lastBlock(db)
	if err != nil {
		return err
	}
	if err := s.check(db, last, allOffsets); err != nil {
		return err
	}
	for end := last; end > 0; end -= windowBlocks {
		candidates, err := s.lookUp(db, max(0, end-windowBlocks), end)
		if err != nil {
			return err
		}
		for _, block := range slices.Backward(slices.Sorted(maps.Keys(candidates))) {
			if err := s.check(db, block, candidates[block]); err != nil {
				return err
			}
		}
	}
	return nil
}

// lookUp returns, for the blocks from start up to end, the events that have all the words.
func (s *search) lookUp(db conn, start, end int64) (candidates map[int64]offsetSet, err error) {
	for i, word := range s.lookups {
		found, err := offsetsOf(db, word, start, end)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			candidates = found
		}
		for block, set := range candidates {
			if candidates[block] = set.and(found[block]); candidates[block] == (offsetSet{}) {
				delete(candidates, block)
			}
		}
		if len(candidates) == 0 {
			break
		}
	}
	return candidates, nil
}

// check reads the candidates of a block and keeps those that match.
func (s *search) check(db conn, block int64, candidates offsetSet) error {
	if worthwhile, err := s.mayBeInScope(db, block); err != nil || !worthwhile {
		return err
	}
	var ids []string
	for offset := range int64(blockSize) {
		if candidates.has(byte(offset)) {
			ids = append(ids, strconv.FormatInt(block*blockSize+offset, 10))
		}
	}
	var found []Hit
	taken := map[int64]bool{}
	err := eachEvent(db, func(row eventRow) error {
		if s.inScope != nil && !s.inScope[row.session] {
			s.strays++
			return nil
		}
		if _, seen := s.sessions[row.session]; (seen || taken[row.session]) && !s.Every {
			return nil
		}
		e, err := row.decode()
		if err != nil || e.Message == nil {
			return err
		}
		if snippet, ok := s.match(searchText(e.Message)); ok {
			found, taken[row.session] = append(found, Hit{Session{number: row.session}, e.Seq, e.Time, e.Role, snippet}), true
		}
		return nil
	}, "id IN (SELECT value FROM json_each(?)) ORDER BY id DESC", "["+strings.Join(ids, ",")+"]")
	if err != nil {
		return err
	}
	return s.keep(db, found)
}

// mayBeInScope spares a search for a common word in a small workspace from reading every message.
func (s *search) mayBeInScope(db conn, block int64) (bool, error) {
	if s.strays > maxStrays && s.blocks == nil {
		var blocks []int64
		err := db.Select(&blocks, "SELECT DISTINCT events.id / ? FROM sessions CROSS JOIN events ON session = number WHERE workspace = ?", blockSize, s.Workspace)
		if err != nil {
			return false, err
		}
		s.blocks = setOf(blocks)
	}
	return s.blocks == nil || s.blocks[block], nil
}

func setOf(numbers []int64) map[int64]bool {
	set := make(map[int64]bool, len(numbers))
	for _, number := range numbers {
		set[number] = true
	}
	return set
}

// keep adds hits, of whose sessions only the numbers are known so far.
func (s *search) keep(db conn, found []Hit) error {
	for _, hit := range found {
		number := hit.Session.number
		if _, seen := s.sessions[number]; !seen {
			sessions, err := sessionsWhere(db, "WHERE number = ?", number)
			if err != nil {
				return err
			}
			if len(sessions) == 0 {
				continue // removed this very moment
			}
			s.sessions[number] = sessions[0]
		}
		hit.Session = s.sessions[number]
		if s.hits = append(s.hits, hit); len(s.hits) == s.Limit {
			return errEnough
		}
	}
	return nil
}
