package dialog

import (
	"slices"
	"testing"
)

func TestBest(t *testing.T) {
	index := NewIndex([]string{"domain/x.go", "cmd/Main.go", "lib/remain.go", "m/a/i/n", "other", "main.go", "lib/"})
	for query, want := range map[string][]int{
		"":         {0, 1, 2, 3, 4},
		"main":     {5, 1, 2, 0, 3},
		"lib":      {6, 2},
		"main cmd": {1},
		"zz":       nil,
	} {
		if got := index.Best(query, 5); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", query, got, want)
		}
	}
}
