package main_test

import (
	"strconv"
	"testing"
)

func TestTailReachesBackPastARewind(t *testing.T) {
	u := newUser(t)
	for n := range 20 {
		u.Run("agent-run", "--session", "s", "prompt "+strconv.Itoa(n+1)).Exits(0)
	}
	u.session("rewind", "s", "--to", "3").Exits(0)
	for count, want := range map[string]string{"2": "prompt 2", "999": "prompt 1"} {
		if got := u.session("tail", "s", "--json", "-n", count).Exits(0).Records()[0].Get("content").Str; got != want {
			t.Errorf("-n %s starts with %q", count, got)
		}
	}
}
