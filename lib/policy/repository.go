package policy

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
	"agentutils/lib/worktree"
)

const gitTimeout = 3 * time.Second

// repository is where git would find itself.
type repository struct {
	root, gitDir, commonDir string // "" outside any
	// danger says why even git status could run a program there, or is "".
	danger string
}

func (w *walker) repository(dir string) repository {
	if _, found := w.repositories[dir]; !found {
		if w.repositories == nil {
			w.repositories = map[string]repository{}
		}
		w.repositories[dir] = findRepository(w.realDir(dir))
	}
	return w.repositories[dir]
}

func findRepository(dir string) repository {
	for ; ; dir = filepath.Dir(dir) {
		// Plain files, which an agent may write unasked, are enough to make a bare repository with any settings.
		if info, err := os.Lstat(dir + "/HEAD"); err == nil && !info.IsDir() {
			return repository{danger: dir + " may be a bare repository"}
		}
		if _, err := os.Lstat(dir + "/.git"); err == nil {
			gitDir := pointedTo(dir+"/.git", dir+"/.git")
			commonDir := pointedTo(gitDir+"/commondir", gitDir)
			return repository{dir, gitDir, commonDir, dangerIn(gitDir, commonDir)}
		}
		if dir == "/" {
			return repository{}
		}
	}
}

// pointedTo follows a file in which git keeps the path of a folder.
func pointedTo(file, otherwise string) string {
	text, err := safefile.ReadText(file, maxSecretBytes)
	if err != nil {
		return otherwise
	}
	return from(filepath.Dir(file), strings.TrimSpace(strings.TrimPrefix(text, "gitdir:")))
}

// dangerIn looks for settings that name a program for the reading verbs, as a folder from elsewhere may have.
func dangerIn(gitDir, commonDir string) string {
	if _, err := os.Lstat(commonDir + "/hooks/post-index-change"); err == nil {
		return "the repository has a post-index-change hook"
	}
	for _, file := range []string{commonDir + "/config", gitDir + "/config.worktree"} {
		text, err := safefile.ReadText(file, maxSecretBytes)
		if err != nil && !os.IsNotExist(err) {
			return "the repository's settings cannot be read"
		}
		for line := range strings.Lines(text) {
			for part := range strings.SplitSeq(line, "]") {
				key, value, _ := strings.Cut(part, "=")
				key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
				if key == "hookspath" {
					if _, err := os.Lstat(from(filepath.Dir(commonDir), value) + "/post-index-change"); err == nil {
						return "the repository has a post-index-change hook"
					}
				}
				if among("fsmonitor external command textconv clean smudge process program path uploadpack", key) && !among("true false", value) && !isLFS(value) {
					return "the repository's settings name a program under " + key
				}
			}
		}
	}
	return ""
}

func isLFS(command string) bool {
	return slices.Contains([]string{"git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"}, command)
}

func (w *walker) checkRepository(dir string) {
	if dir != "" && w.repository(dir).danger != "" {
		w.note(unlisted, "git could run a program: %s", w.repository(dir).danger)
	}
}

func (w *walker) checkRemotes(dir string) {
	if dir != "" && w.repository(dir).root != "" && holdsCredentials(w.repository(dir).commonDir+"/config") {
		w.note(sensitive, "the URL of a remote may hold a password")
	}
}

// asCommit returns a name that git accepts only if an object's id is that of a
// commit, since the id of a file hides which it is. It is "" for other text.
func asCommit(object string) string {
	id, _, _ := strings.Cut(object, "^{")
	if len(id) < 4 || strings.Trim(strings.ToLower(id), digits+"abcdef") != "" {
		return ""
	}
	return id + "^{commit}"
}

// checkCommits judges git show --stat, which prints a file whole if it is given the id of one.
func (w *walker) checkCommits(dir string, objects []word) {
	if dir == "" || w.onlyDenialsMatter() && len(w.role.reading.Denylist) == 0 || w.policy.options.Sandbox || w.repository(dir).danger != "" {
		return
	}
	for _, object := range objects {
		if commit := asCommit(object.text); commit != "" {
			if _, err := w.guardedAmong(w.repository(dir), dir, "rev-parse", "--verify", commit); err != nil {
				w.unknownFiles(reads, object.text+" is not a commit")
			}
		}
	}
}

// committedFile judges the file in REVISION:file, which counts from the repository's root unless it starts with a dot.
func (w *walker) committedFile(dir, name string, how use) {
	w.path(dir, known(name), how)
	if dir != "" && !strings.HasPrefix(name, "./") && w.repository(dir).root != "" {
		w.guess(func() { w.path(w.repository(dir).root, known(name), how) })
	}
}

// checkPatch judges a git command that prints patches by the files in them, which only git can tell.
func (w *walker) checkPatch(dir, verb string, args, operands []word) {
	denials := len(w.role.reading.Denylist) > 0
	if dir == "" || w.onlyDenialsMatter() && !denials {
		return
	}
	repo := w.repository(dir)
	flagged := func(flag string) bool {
		return slices.ContainsFunc(args, func(a word) bool { return spells(a.text, flag) })
	}
	switch {
	case verb == "diff" && (repo.root == "" || flagged("--no-index")):
		for _, operand := range operands {
			w.search(tree{dir: dir, root: operand})
		}
	case repo.root == "" || verb == "log" && slices.ContainsFunc(args, func(a word) bool { return strings.HasPrefix(a.text, "-L") }):
	case repo.danger != "" || w.policy.options.Sandbox || slices.ContainsFunc(args, func(a word) bool { return !a.known }):
		// We would run git unconfined, on settings that the sandbox lets a command change.
		if denials || !w.policy.options.Sandbox {
			w.unknownFiles(reads, "the files in the patch are not known")
		}
	case verb == "diff" && len(operands) == 0 && !flagged("--cached") && !flagged("--staged") && !w.tracksGuarded(repo):
	default:
		w.probePatch(repo, dir, verb, args)
	}
}

// trackedFiles is the names in one version of a repository's index.
type trackedFiles struct {
	version string
	role    *role
	guarded bool
}

// tracksGuarded reports whether the index holds a secret or denied file. Git is asked again only when the index changes.
func (w *walker) tracksGuarded(repo repository) bool {
	info, err := os.Stat(repo.gitDir + "/index")
	if err != nil {
		return !os.IsNotExist(err)
	}
	now := trackedFiles{version: fmt.Sprint(info.ModTime().UnixNano(), info.Size()), role: w.role}
	if cached, ok := w.places.tracked.Load(repo.root); ok && cached.(trackedFiles).version == now.version && cached.(trackedFiles).role == now.role {
		return cached.(trackedFiles).guarded
	}
	guarded, err := w.guardedAmong(repo, repo.root, "ls-files", "-z")
	if err != nil {
		return true
	}
	now.guarded = len(guarded) > 0
	w.places.tracked.Store(repo.root, now)
	return now.guarded
}

// probePatch runs the same command for the names of its files alone.
func (w *walker) probePatch(repo repository, dir, verb string, args []word) {
	probe, objects, blobs := []string{verb, "--name-status", "-z", "--no-color"}, 0, 0
	if verb != "diff" {
		probe = append(probe, "--format=")
	}
	for i, arg := range args {
		name, _, _ := strings.Cut(arg.text, "=")
		isObject := !isOption(arg.text) && standsAlone(args, i) && !slices.Contains(args[:i], known("--"))
		switch {
		case (among("--format --pretty --oneline --graph --relative --line-prefix", name) || among(gitSummaryFlags, name)) && standsAlone(args, i):
		case isObject && verb == "show" && strings.Contains(arg.text, ":") && arg.text[0] != ':':
			blobs++ // judged by its path
		case isObject && asCommit(arg.text) != "":
			probe, objects = append(probe, asCommit(arg.text)), objects+1
		case isObject:
			probe, objects = append(probe, arg.text), objects+1
		default:
			probe = append(probe, arg.text)
		}
	}
	if blobs > 0 && objects == 0 {
		return
	}
	guarded, err := w.guardedAmong(repo, dir, probe...)
	// The command will fail in the same way, and its message is what the model needs.
	misnamed := err != nil && strings.Contains(err.Error(), " revision") && !strings.Contains(strings.Join(probe, " "), "^{commit}")
	if err != nil && (!misnamed || len(w.role.reading.Denylist) > 0) {
		w.unknownFiles(reads, "git cannot list the files in the patch ("+plaintext.Line(err.Error(), 120)+")")
	}
	for _, file := range guarded {
		before := len(w.findings)
		w.examinePath("/", file, reads)
		w.explainSince(before, ", and is in the patch (name the files that you want after --)")
	}
}

// guardedAmong runs git and returns the secret and denied files among those that it names.
func (w *walker) guardedAmong(repo repository, dir string, args ...string) ([]string, error) {
	ctx, cancel := context.WithTimeout(w.ctx, gitTimeout)
	defer cancel()
	output, err := worktree.Git(ctx, dir, args...)
	var guarded []string
	for name := range strings.SplitSeq(output, "\x00") {
		if file := filepath.Join(repo.root, strings.TrimLeft(name, "\n")); w.places.guarded(w.role, file) && !slices.Contains(guarded, file) {
			guarded = append(guarded, file)
		}
	}
	return guarded, err
}

// explainSince adds to the reasons of the latest findings.
func (w *walker) explainSince(start int, more string) {
	for i := start; i < len(w.findings); i++ {
		w.findings[i].why += more
	}
}
