package tool

import (
	"testing"
	"time"
)

func TestATimeoutInMillisecondsIsUnderstood(t *testing.T) {
	for given, want := range map[float64]time.Duration{600: 10 * time.Minute, 3000: 50 * time.Minute, 10000: 10 * time.Second, 120000: 2 * time.Minute, 86400: time.Hour} {
		if got := (bashArguments{Timeout: given}).timeout(); got != want {
			t.Errorf("%v: got %v, want %v", given, got, want)
		}
	}
}
