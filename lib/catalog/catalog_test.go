package catalog

import (
	"strings"
	"testing"
)

func TestEveryRowIsSaneAndCanBeFound(t *testing.T) {
	for row := range strings.SplitSeq(strings.TrimSpace(amendments+table), "\n") {
		if strings.HasPrefix(row, "#") || isRetired(row) {
			continue
		}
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

func TestAmendmentsOverrideTheTable(t *testing.T) {
	if model, _ := Find("deepseek", "deepseek-v4-pro"); model.Price.Output != 3.96 {
		t.Errorf("found %+v", model.Price)
	}
	seen := map[string]bool{"qwen/qwen3-32b": true}
	for _, model := range append(Models("groq"), Models("deepseek")...) {
		if seen[model.Name] {
			t.Errorf("%s is retired, or listed twice", model.Name)
		}
		seen[model.Name] = true
	}
}
