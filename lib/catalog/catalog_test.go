package catalog

import (
	"strings"
	"testing"
)

func TestEveryRowIsSaneAndCanBeFound(t *testing.T) {
	for _, row := range strings.Split(strings.TrimSpace(table), "\n")[1:] {
		listed := parse(row)
		model, found := Find(listed.Provider, listed.Name)
		if !found || model.Name != listed.Name || model.ContextWindow <= 0 {
			t.Errorf("%s: found %+v", row, model)
		}
		if price := model.Price; price != nil && (price.CacheRead > price.Input || price.CacheWrite < price.Input || price.Output < 0) {
			t.Errorf("%s: odd prices", row)
		}
	}
}

func TestFindTakesWholeNames(t *testing.T) {
	for name, want := range map[string]string{"claude-haiku-4-5": "claude-haiku-4-5-20251001", "claude-haiku": "", "": ""} {
		if model, _ := Find("anthropic", name); model.Name != want {
			t.Errorf("%q found %q, want %q", name, model.Name, want)
		}
	}
}
