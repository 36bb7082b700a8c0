package policy

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentutils/lib/config"
	"agentutils/lib/safefile"
)

// maxCovered bounds the mounts that each confined command has to make.
const maxCovered = 256

// SecretFiles walks the workspace for what a sandbox should cover, nearest the top first.
// If there is too much to look at, it returns what it has found and an error.
func (p *Policy) SecretFiles() ([]string, error) {
	places, indexes := p.places(), gitIndexes{}
	var secrets []string
	for queue, seen := []string{places.workspace}, 0; len(queue) > 0; queue = queue[1:] {
		if errors.Is(unix.Access(queue[0], unix.R_OK|unix.X_OK), fs.ErrPermission) {
			secrets = append(secrets, queue[0]) // a command could give itself the right to look
			continue
		}
		entries, _ := os.ReadDir(queue[0]) // it may be gone
		for _, entry := range entries {
			named := filepath.Join(queue[0], entry.Name())
			if entry.IsDir() {
				if entry.Name() != ".git" && !among(dependencyFolders, entry.Name()) && !places.isOwn(named) {
					queue = append(queue, named)
				}
			} else if isSecretName(strings.ToLower(named[len(places.workspace):])) && p.Hidden(named) {
				if file := resolve("/", named); !places.isOwn(file) && indexes.keepsToItself(file) && !slices.Contains(secrets, file) {
					secrets = append(secrets, file)
				}
			}
			if len(secrets) > maxCovered {
				return secrets[:maxCovered], fmt.Errorf("the workspace has over %d secret files", maxCovered)
			}
		}
		if seen += len(entries); seen > maxEntries {
			return secrets, fmt.Errorf("the workspace has over %d files", maxEntries)
		}
	}
	return secrets, nil
}

// gitIndexes holds the index file of each git folder that has been asked about.
type gitIndexes map[string][]byte

// keepsToItself reports whether a file has content that git does not. To cover
// one that git has would hide nothing, and would break commits and tests with sample keys.
//
// It looks for the content's id, because a command could add the name to the
// index, and because git would run unconfined on settings that a command can write.
func (known gitIndexes) keepsToItself(file string) bool {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	content, err := safefile.Read(file)
	gitDir := findRepository(filepath.Dir(file)).gitDir
	if err != nil || gitDir == "" {
		return true
	}
	if _, found := known[gitDir]; !found {
		known[gitDir] = readIndex(gitDir)
	}
	// Git may have changed the line ends when it checked the file out.
	return !hasBlob(known[gitDir], content.Bytes) && !hasBlob(known[gitDir], bytes.ReplaceAll(content.Bytes, []byte("\r\n"), []byte("\n")))
}

func hasBlob(index, content []byte) bool {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	short, long := sha1.Sum(blob), sha256.Sum256(blob)
	return bytes.Contains(index, short[:]) || bytes.Contains(index, long[:])
}

// readIndex joins the parts of an index, which git may have split. Without them, files are covered.
func readIndex(gitDir string) (index []byte) {
	entries, _ := os.ReadDir(gitDir)
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && (name == "index" || strings.HasPrefix(name, "sharedindex.")) {
			part, _ := safefile.Read(filepath.Join(gitDir, name))
			index = append(index, part.Bytes...)
		}
	}
	return index
}

// Covered lists the secret files that the sandbox keeps commands from just now.
func (p *Policy) Covered() []string {
	if p.options.Covered == nil {
		return nil
	}
	return p.options.Covered()
}

// kernelHides reports whether the sandbox keeps this call from a sensitive file, so that there is nothing to ask.
func (r *review) kernelHides(file string) bool {
	places := r.policy.places()
	return r.confined() && (slices.Contains(r.policy.Covered(), file) ||
		!config.Within(places.workspace, file) && (withinAny(places.own, file) || withinAny(places.keys, file)))
}
