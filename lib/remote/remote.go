// Package remote takes a conversation and its changes to another machine, and brings them back.
//
// The only command that crosses is the fixed "agent-session serve". All else goes
// through its stdin, so it makes no difference whether a shell lies between.
package remote

import (
	"context"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"uuid"

	"github.com/kballard/go-shellquote"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/host"
	"agentutils/lib/relay"
	"agentutils/lib/store"
	"agentutils/lib/trust"
)

// The hidden verbs of agent-session that run on the remote.
const (
	ServeVerb = "serve"
	VisitVerb = "visit"
)

// Remote is a configured machine.
type Remote struct {
	config.Remote
	Name string
	// Say gets lines for the user.
	Say func(format string, args ...any)
}

// Choose finds a remote by name. "" is the only one, or else the one called default.
func Choose(cfg *config.Config, name string, say func(string, ...any)) (Remote, error) {
	names := slices.Sorted(maps.Keys(cfg.Remotes))
	switch {
	case len(names) == 0:
		return Remote{}, fault.New(fault.Usage, "no remote is configured").
			Hint(`add [remotes.NAME] with ssh = "user@host" to %s`, cfg.Paths.File())
	case name == "" && len(names) == 1:
		name = names[0]
	case name == "" && !slices.Contains(names, "default"):
		return Remote{}, fault.New(fault.Usage, "there are several remotes, and none is called default").
			Hint("rename one of %s, or use agent-run --remote NAME", strings.Join(names, ", "))
	case name == "":
		name = "default"
	case !slices.Contains(names, name):
		return Remote{}, fault.New(fault.Usage, "unknown remote %q", name).Hint("the configured ones are %s", strings.Join(names, ", "))
	}
	return Remote{cfg.Remotes[name], name, say}, nil
}

// command prepares a verb of agent-session on the remote. Its words must mean nothing to a shell.
func (r Remote) command(ctx context.Context, terminal bool, words ...string) *exec.Cmd {
	prefix := r.Exec
	if r.SSH != "" {
		prefix = []string{"ssh", r.SSH}
	}
	words = append([]string{"agent-session"}, words...)
	var args []string
	switch program := filepath.Base(prefix[0]); {
	case program == "ssh":
		options := []string{"-T", "-o", "BatchMode=yes"}
		if terminal {
			options = []string{"-t"}
		}
		// A command of sshd has no login shell to put ~/.local/bin on its PATH.
		line := "PATH=$PATH:$HOME/.local/bin:/usr/local/bin exec " + strings.Join(words, " ")
		args = slices.Concat(options, []string{"-a", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=10"}, prefix[1:], []string{"sh -c '" + line + "'"})
	case terminal && slices.Contains([]string{"docker", "podman", "nerdctl", "kubectl", "oc"}, program) && slices.Contains(prefix, "-i"):
		args = slices.Insert(slices.Concat(prefix[1:], words), slices.Index(prefix, "-i"), "-t")
	default:
		args = slices.Concat(prefix[1:], words)
	}
	cmd := exec.CommandContext(ctx, prefix[0], args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { // this machine's sessions mean nothing there
		return strings.HasPrefix(entry, config.SessionVariable+"=") || strings.HasPrefix(entry, relay.Variable+"=")
	})
	return cmd
}

const scheme = "agent://"

// Link is a session on a remote.
type Link struct {
	Remote
	ID string
}

func (l Link) String() string { return scheme + url.PathEscape(l.Name) + "/" + l.ID }

// IsLink tells a link from the name or id of a local session.
func IsLink(ref string) bool { return strings.HasPrefix(strings.TrimSpace(ref), scheme) }

func parseLink(text string) (name, id string, err error) {
	rest, found := strings.CutPrefix(strings.TrimSpace(text), scheme)
	escaped, tail, _ := strings.Cut(rest, "/")
	name, badName := url.PathUnescape(escaped)
	parsed, badID := uuid.Parse(strings.TrimSuffix(tail, "/"))
	if !found || name == "" || badName != nil || badID != nil {
		return "", "", fault.New(fault.Usage, "%q is not a link", text).Hint("give all of the %sREMOTE/ID that was printed when the session left", scheme)
	}
	return name, parsed.String(), nil
}

// Open finds the remote of a link in the current folder's configuration.
// From an agent's shell it needs the user's approval to do so for that purpose.
func Open(ctx context.Context, text, purpose string, say func(string, ...any)) (Link, error) {
	name, id, err := parseLink(text)
	if err != nil {
		return Link{}, err
	}
	if err := host.Reach(ctx, "reach "+text+", on another machine: "+purpose); err != nil {
		return Link{}, err
	}
	cfg, err := configHere()
	if err != nil {
		return Link{}, err
	}
	r, err := Choose(cfg, name, say)
	return Link{r, id}, err
}

func configHere() (cfg *config.Config, err error) {
	dir, err := config.Workspace("")
	if err != nil {
		return nil, err
	}
	err = store.With(func(st *store.Store, paths config.Paths) error {
		folder, err := trust.Load(st, paths, dir, false)
		if err == nil {
			cfg, err = config.Load(paths, folder.SettingDirs)
		}
		return err
	})
	return cfg, err
}

// Localize puts the link where the remote's records and hints name the session by its id.
func (l Link) Localize(text string) string {
	link := l.String()
	pairs := []string{`{"id":"` + l.ID, `{"id":"` + link, `"to":"` + l.ID, `"to":"` + link}
	for _, id := range []string{l.ID, store.ShortID(l.ID)} {
		pairs = append(pairs, "agent-session resume "+id, "agent-session attach "+link,
			"; go on with: agent-run --resume "+id, "", ", then run `agent-run --resume "+id+"`", "") // a decision resumes it
		for _, verb := range []string{"approve", "reject", "show", "stop", "attach"} {
			pairs = append(pairs, "agent-session "+verb+" "+id, "agent-session "+verb+" "+link)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// AttachCommand is the command that shows the session in a terminal.
func (l Link) AttachCommand() string {
	return shellquote.Join(l.command(context.Background(), true, VisitVerb, l.ID).Args...)
}
