package tool

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func diffOfEdit(t *testing.T, text, old, replacement string) (got, after string) {
	t.Helper()
	r, err := editArguments{Old: old, New: replacement, ReplaceAll: true}.revise("f", text, true)
	if err != nil {
		t.Fatal(err)
	}
	return diff("f", text, r.text, r.swaps), r.text
}

func TestDiffOfThePartsIsTheDiffOfTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		lines := make([]string, 1+random.IntN(40))
		for i := range lines {
			lines[i] = fmt.Sprintf("%d %s.", i, strings.Repeat("x", random.IntN(7)/6))
		}
		lines[random.IntN(len(lines))] += "x"
		text := strings.Join(lines, "\n") + strings.Repeat("\n", random.IntN(2))
		got, after := diffOfEdit(t, text, "x", []string{"", "y", "y\nz"}[random.IntN(3)])
		if want := udiff.Unified("f", "f", text, after); got != want {
			t.Fatalf("of %q got\n%s\nwant\n%s", text, got, want)
		}
	}
}

func TestDiffOfALargeFileCostsOnlyItsChanges(t *testing.T) {
	text := "x\n" + strings.Repeat("a\n", 1<<20) + "x\n"
	for old, end := range map[string]string{"x": "@@ -1048575,4 +1048575,4 @@\n a\n a\n a\n-x\n+y\n", "a": "+y\n[… further changes left out …]\n"} {
		r, _ := editArguments{Old: old, New: "y", ReplaceAll: true}.revise("f", text, true)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := diff("f", text, r.text, r.swaps)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !strings.HasSuffix(got, end) || used > 10*uint64(len(text)) {
			t.Errorf("%s: %d bytes allocated, and the diff ends in %q", old, used, got[max(0, len(got)-80):])
		}
	}
}
