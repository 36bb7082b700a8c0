package plaintext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/xrash/smetrics"
)

// Safe keeps text from steering a terminal. Newlines and tabs stay, carriage
// returns go, and other controls become visible, so nothing can hide in it.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t':
			return r
		case r == '\r':
			return -1
		case r < ' ':
			return '\u2400' + r // the Control Pictures block is in ASCII order
		case unicode.IsControl(r) || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069':
			return utf8.RuneError
		}
		return r
	}, text)
}

// Line folds text into one safe line of at most limit characters.
func Line(text string, limit int) string {
	var line []rune
	for word := range strings.FieldsSeq(text) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		line = append(line, []rune(Head(word, (limit+1)*utf8.UTFMax))...)
		if len(line) > limit {
			line = append(line[:max(0, limit-1)], '…')
			break
		}
	}
	return Safe(string(line))
}

// Head returns at most the first limit bytes of text, in whole characters.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// Tail returns at most the last limit bytes of text, in whole characters.
func Tail(text string, limit int) string {
	start := max(0, len(text)-limit)
	for start > 0 && start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return text[start:]
}

// Ends keeps the head and tail of a text longer than limit bytes, and says how much lay between.
func Ends(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	head, tail := Head(text, limit/2), Tail(text, limit/2)
	return fmt.Sprintf("%s\n[… %s left out …]\n%s", head, Size(int64(len(text)-len(head)-len(tail))), tail)
}

// Size writes a number of bytes for people.
func Size(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.4g GB", float64(bytes*10>>30)/10)
	case bytes >= 1<<20:
		return fmt.Sprintf("%.4g MB", float64(bytes*10>>20)/10)
	case bytes >= 1<<10:
		return fmt.Sprintf("%d KB", bytes>>10)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// Closest returns the candidate that word most likely meant, or "" if none is near.
func Closest(word string, candidates []string) string {
	best, bestScore := "", 0.75
	for _, candidate := range candidates {
		if score := smetrics.JaroWinkler(Head(word, 200), candidate, 0.7, 4); score > bestScore {
			best, bestScore = candidate, score
		}
	}
	return best
}
