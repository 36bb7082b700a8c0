package policy

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"agentutils/lib/config"
)

// These lists are words between spaces. Names are in lower case, because some file systems ignore case.
const (
	// Below the home folder.
	homeKeys = ".ssh .gnupg .aws .azure .kube .docker/config.json .config/gcloud .config/gh .netrc .git-credentials .npmrc .pypirc " +
		".pgpass .cargo/credentials.toml .password-store .claude/.credentials.json .codex/auth.json Library/Keychains"
	homeStartup = startupNames + " .config/fish .config/git .config/systemd .config/autostart Library/LaunchAgents"

	// Anywhere.
	secretNames = ".env .envrc .netrc .git-credentials .npmrc .pypirc .pgpass .htpasswd .vault-token .dev.vars credentials.json " +
		".credentials.json secrets.json secrets.yaml secrets.yml secrets.toml"
	secretExtensions = ".env .pem .key .p12 .pfx .p8 .jks .keystore .ppk .kdbx .tfstate"
	secretFolders    = ".ssh .gnupg .aws"
	sampleExtensions = ".example .sample .template .dist .pub"
	startupNames     = ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin .gitconfig"
	// What other programs run by themselves. It holds no secrets, so only a change asks.
	hookNames = ".git .agent .husky .githooks .pre-commit-config.yaml lefthook.yml .claude .codex"
)

// among reports whether a list of words between spaces has the word.
func among(list, word string) bool {
	for from := 0; word != ""; from++ {
		at := strings.Index(list[from:], word)
		if at < 0 {
			break
		}
		from += at
		if end := from + len(word); (from == 0 || list[from-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return !strings.Contains(word, " ")
		}
	}
	return false
}

// places are the paths that matter to a session, with their links resolved.
type places struct {
	paths     config.Paths
	workspace string
	worktree  string   // our worktree that holds the workspace, if any
	own       []string // our configuration and state
	keys      []string
	startup   []string
	readable  []string
	scripts   []string // that hooks and servers run
	database  string
	anchors   sync.Map     // an entry of a list to its absolute pattern
	tracked   sync.Map     // a repository to its trackedFiles
	hits      atomic.Int32 // searches that have matched a secret file
}

func findPlaces(options Options) *places {
	paths := options.Config.Paths
	p := &places{paths: paths, workspace: options.Workspace, readable: options.Readable}
	state := resolve("/", paths.State)
	p.database = filepath.Join(state, "state.db")
	p.own = slices.Compact([]string{resolve("/", paths.Config), state})
	if worktrees := filepath.Join(state, "worktrees"); config.Within(worktrees, filepath.Dir(p.workspace)) {
		if p.worktree = config.ProjectDirs(p.workspace)[0]; !config.Within(worktrees, filepath.Dir(p.worktree)) {
			p.worktree = p.workspace
		}
	}
	// The file may be a link into a folder of dotfiles.
	if file := resolve("/", paths.File()); !withinAny(p.own, file) {
		p.own = append(p.own, file)
	}
	for _, provider := range options.Config.Providers {
		if provider.APIKeyFile != "" {
			p.keys = append(p.keys, resolve(p.workspace, paths.Expand(provider.APIKeyFile)))
		}
	}
	if paths.Home != "" {
		home := resolve("/", paths.Home)
		for name := range strings.FieldsSeq(homeKeys) {
			p.keys = append(p.keys, resolve(home, name))
		}
		for name := range strings.FieldsSeq(homeStartup) {
			p.startup = append(p.startup, resolve(home, name))
		}
	}
	p.startup = append(p.startup, filepath.Dir(config.ManagedFile))
	for _, hook := range options.Config.Hooks {
		p.addScript(p.workspace, strings.Fields(hook.Command))
	}
	for _, server := range options.Config.MCPServers {
		p.addScript(p.workspace, append([]string{server.Command}, server.Args...))
	}
	for _, dir := range config.ProjectDirs(p.workspace) {
		text, _ := config.ReadMCPFile(filepath.Join(dir, config.MCPFile)) // what cannot be read starts nothing
		for _, server := range config.MCPFileServers(text).Map() {
			p.addScript(resolve(dir, paths.Expand(server.Get("cwd").Str)), []string{server.Get("command").Str, server.Get("args.0").Str})
		}
	}
	return p
}

// addScript remembers the file that a command starts, by itself or through an interpreter.
func (p *places) addScript(dir string, words []string) {
	for _, word := range words[:min(len(words), 2)] {
		file := resolve(dir, p.paths.Expand(strings.Trim(word, `"';`)))
		if info, err := os.Stat(file); err == nil && !info.IsDir() {
			p.scripts = append(p.scripts, file)
		}
	}
}

// isDatabase finds the files that this process must never open: to close one would drop SQLite's locks on it.
func (p *places) isDatabase(file string) bool { return hasPrefixFold(file, p.database) }

const maxLinks = 40

// resolve returns the file that the kernel would reach by name from dir, which
// has no links. It need not exist: a dangling link resolves to its target.
// It stops at a link in /proc, which leads elsewhere for another process.
func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		dir = "/"
	}
	for links := 0; name != ""; {
		var part string
		part, name, _ = strings.Cut(name, "/")
		next := filepath.Join(dir, part)
		if part != "" && part != "." && part != ".." && links < maxLinks {
			if target, err := os.Readlink(next); err == nil {
				if config.Within("/proc", next) {
					return strings.TrimSuffix(next+"/"+name, "/")
				}
				links, name, next = links+1, target+"/"+name, dir
				if filepath.IsAbs(target) {
					next = "/"
				}
			}
		}
		dir = next
	}
	return dir
}

// isProcessLink reports whether resolve stopped short of a file that could be any.
func isProcessLink(file string) bool {
	return (config.Within("/proc", file) || config.Within("/dev/fd", file)) && hasPart(file, "cwd root fd exe map_files ..")
}

// withinAny ignores case, so it suits what is guarded and not what is allowed.
func withinAny(dirs []string, file string) bool {
	for _, dir := range dirs {
		if (len(file) == len(dir) || len(file) > len(dir) && file[len(dir)] == '/') && hasPrefixFold(file, dir) {
			return true
		}
	}
	return false
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

func (p *places) isReadable(file string) bool {
	return slices.ContainsFunc(p.readable, func(dir string) bool { return dir != "" && config.Within(resolve("/", dir), file) })
}

func (p *places) isOwn(file string) bool {
	return withinAny(p.own, file) && (p.worktree == "" || !config.Within(p.worktree, file))
}

// sensitivity says what makes a file more than an ordinary one, or returns "".
func (p *places) sensitivity(file string, writing bool) string {
	// The folders above the workspace are the user's choice, whatever their names.
	name := file
	if config.Within(p.workspace, file) {
		name = file[len(strings.TrimSuffix(p.workspace, "/")):]
	}
	name = strings.ToLower(name)
	switch {
	case isSecretName(name) || withinAny(p.keys, file):
		return "may hold secrets"
	case p.isOwn(file) && (writing || !p.isReadable(file)):
		return "is the agent's own configuration or state"
	case isSettingsName(name) || withinAny(p.startup, file) || writing && (hasPart(name, hookNames) || withinAny(p.scripts, file)):
		return "decides what other programs run"
	}
	return ""
}

func isSecretName(file string) bool {
	name, extension := path.Base(file), path.Ext(file)
	switch {
	case strings.Contains(file, "/.") && hasPart(file, secretFolders):
		return true
	case among(sampleExtensions, extension):
		return false
	}
	stem, _, _ := strings.Cut(name, ".")
	return among(secretNames, name) || among(secretExtensions, extension) || strings.HasPrefix(name, ".env.") ||
		among("id_rsa id_dsa id_ecdsa id_ed25519 id_ecdsa_sk id_ed25519_sk", stem) || name == "environ" && strings.HasPrefix(file, "/proc/")
}

func isSettingsName(file string) bool {
	name := path.Base(file)
	if _, inGit, found := strings.Cut(file, "/.git/"); found {
		return among("config config.worktree", name) || hasPart(inGit, "hooks")
	}
	return among(startupNames, name) || name == config.MCPFile || strings.HasSuffix(file, "/.agent/config.toml") || strings.Contains(file, "/.agent/agents/")
}

func hasPart(file, names string) bool {
	for part := range strings.SplitSeq(file, "/") {
		if among(names, part) {
			return true
		}
	}
	return false
}
