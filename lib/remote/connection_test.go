package remote

import (
	"errors"
	"strings"
	"testing"
	"time"

	"agentutils/lib/command"
)

func TestAStalledTransportIsCut(t *testing.T) {
	defer func(usual time.Duration) { stallLimit = usual }(stallLimit)
	stallLimit = 300 * time.Millisecond
	call := func(script, stdin string) error {
		r := Remote{Exec: []string{"sh", "-c", script}, Name: "far"}
		return r.call(t.Context(), request{Run: &Command{Stdin: stdin}}, func(c *connection) error { return c.each(nil) })
	}
	if err := call("exec sleep 600", ""); !errors.Is(err, errUnreachable) || !strings.Contains(err.Error(), "no answer") {
		t.Errorf("before the greeting: got %v", err)
	}
	greet := "echo " + greeting + command.Version + "; "
	for what, stdin := range map[string]string{"reading": "", "writing": strings.Repeat("x", 2<<20)} {
		err := call(greet+"exec sleep 600", stdin)
		for errors.Is(err, errUnreachable) { // a busy machine was slow to greet
			err = call(greet+"exec sleep 600", stdin)
		}
		if !errors.Is(err, errDropped) {
			t.Errorf("%s: got %v", what, err)
		}
	}
	stallLimit = time.Minute
	if err := call(greet+`read -r request; echo; echo; echo '{"Outcome":{}}'`, ""); err != nil {
		t.Errorf("with heartbeats: got %v", err)
	}
}
