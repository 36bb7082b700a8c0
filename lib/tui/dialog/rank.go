package dialog

import (
	"slices"
	"strings"
)

// Index finds the texts that match what is being typed. It keeps only the best
// few as it goes; sahilm/fuzzy takes ten times as long over 100,000 paths, which shows as lag.
type Index []string

// gone stands in an Index for a text that has been deleted.
const gone = ""

// NewIndex prepares texts for searching.
func NewIndex(texts []string) Index {
	index := make(Index, len(texts))
	for i, text := range texts {
		index[i] = strings.ToLower(text)
	}
	return index
}

// Best returns the positions of at most limit texts that hold the letters of
// each word of query in order. Better matches come first, then earlier texts.
func (index Index) Best(query string, limit int) []int {
	words := strings.Fields(strings.ToLower(query))
	var best, costs []int
texts:
	for i, text := range index {
		total := 0
		for _, word := range words {
			cost, matches := matchCost(text, word)
			if !matches {
				continue texts
			}
			total += cost
		}
		if text == gone || len(best) == limit && total >= costs[limit-1] {
			continue
		}
		at, _ := slices.BinarySearch(costs, total+1)
		size := min(len(best)+1, limit)
		best, costs = slices.Insert(best, at, i)[:size], slices.Insert(costs, at, total)[:size]
	}
	return best
}

// The kinds of match, best first. Within one, a shorter text or a tighter match wins.
const (
	startsPath = iota << 16
	inName
	inPath
	scatteredInName
	scattered
)

func matchCost(text, word string) (cost int, matches bool) {
	spread, matches := scatter(text, word)
	if !matches {
		return 0, false
	}
	name := text[strings.LastIndexByte(text[:len(text)-1], '/')+1:]
	switch {
	case strings.HasPrefix(name, word) || strings.HasPrefix(text, word):
		return startsPath + len(text), true
	case strings.Contains(name, word):
		return inName + len(text), true
	case strings.Contains(text, word):
		return inPath + len(text), true
	}
	if spread, matches := scatter(name, word); matches {
		return scatteredInName + 8*spread + len(text), true
	}
	return scattered + 8*spread + len(text), true
}

// scatter returns how many bytes lie between the letters of word in text.
func scatter(text, word string) (spread int, matches bool) {
	for i, letter := range word {
		at := strings.IndexRune(text, letter)
		if at < 0 {
			return 0, false
		}
		if text = text[at+1:]; i > 0 {
			spread += at
		}
	}
	return spread, true
}
