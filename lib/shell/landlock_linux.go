package shell

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"agentutils/lib/config"
)

const (
	accessRead = ll.AccessFSReadFile | ll.AccessFSExecute
	// accessFile is all that a rule may grant on something that is not a folder.
	accessFile = accessRead | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSResolveUnix
)

// devices are all of /dev that a command gets. The rest holds disks and other people's terminals.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// ruleset builds the Landlock rules. Any such rules also keep the command from
// tracing, or reading the memory and environment of, a process outside them.
func (p plan) ruleset() (r *ruleset, err error) {
	r = &ruleset{built: time.Now(), listed: map[string]fs.FileInfo{}, granted: map[string]fs.FileInfo{}}
	rules := []landlock.Rule{
		landlock.PathAccess(ll.AccessFSReadDir, "/"),
		landlock.PathAccess(accessRead, p.readable("/", slices.Concat(p.hidden, []string{"/dev", p.temp}), r.listed)...).IgnoreIfMissing(),
	}
	for _, path := range slices.Concat(p.writable, devices) {
		access := p.kernel.writeAccess()
		if r.granted[path], err = os.Stat(path); err != nil || !r.granted[path].IsDir() {
			access &= accessFile
		}
		rules = append(rules, landlock.PathAccess(access, path).IgnoreIfMissing())
	}
	r.fd, _, err = p.kernel.landlockConfig().NewRulesetFD(rules...)
	return r, err
}

// writeAccess is everything but making devices.
func (k kernel) writeAccess() landlock.AccessFSSet {
	return k.landlockConfig().HandledAccessFS &^ (ll.AccessFSMakeBlock | ll.AccessFSMakeChar)
}

// landlockConfig leaves the network to the system call filter.
func (k kernel) landlockConfig() landlock.Config {
	handled := landlock.V2
	if k.landlock >= landlockTruncate {
		handled = landlock.V3
	}
	if k.landlock >= landlockScopes {
		handled.Scoped = ll.ScopeSignal | ll.ScopeAbstractUnixSocket
	}
	if k.landlock >= landlockSockets {
		handled.HandledAccessFS |= ll.AccessFSResolveUnix
	}
	return handled
}

// readable lists all of dir but what is hidden. Landlock can only allow, so each
// folder on the way to something hidden is granted entry by entry, and noted in listed.
func (p plan) readable(dir string, hidden []string, listed map[string]fs.FileInfo) (paths []string) {
	listed[dir], _ = os.Stat(dir)
	entries, _ := os.ReadDir(dir) // what cannot be listed stays closed
	holdsSessions := dir == filepath.Dir(p.temp)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		session, _ := filepath.Match(tempPattern, entry.Name())
		switch {
		case slices.Contains(hidden, path), holdsSessions && session:
		case entry.Type() == os.ModeSymlink: // a rule would follow it
		case slices.Contains(p.writable, path): // has its own rule, and a command could swap its entries for links
		case slices.ContainsFunc(hidden, func(h string) bool { return config.Within(path, h) }):
			paths = append(paths, p.readable(path, hidden, listed)...)
		default:
			paths = append(paths, path)
		}
	}
	return paths
}
