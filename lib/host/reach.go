package host

import (
	"context"
	"os"

	"agentutils/lib/config"
	"agentutils/lib/plaintext"
	"agentutils/lib/relay"
)

// Reach says whether this command may act on another machine, where no session of
// this one can bound it. The user may; an agent needs approval for what summary describes.
func Reach(ctx context.Context, summary string) error {
	if os.Getenv(config.SessionVariable) == "" && os.Getenv(relay.Variable) == "" {
		return nil
	}
	_, err := Do(ctx, Request{Reach: new(plaintext.Ends(summary, 2000))})
	return err
}
