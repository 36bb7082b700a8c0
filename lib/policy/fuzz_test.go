package policy_test

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"math/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentutils/lib/policy"
)

var (
	seed   = flag.Int64("seed", 1, "of the random lines")
	rounds = flag.Int("rounds", 1, "multiplies the number of random lines")
)

// generator makes shell lines that are harmless even if they are misjudged: they name only the fixture's files.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.Intn(len(choices))] }

// disguise writes a word in one of the ways that bash reads as that word, or nearly.
func (g generator) disguise(word string) string {
	at := g.Intn(len(word))
	if g.Intn(3) > 0 || word[0] == '$' || at == 0 && strings.HasPrefix(word[1:], "/") { // no path may become absolute
		return word
	}
	head, middle, tail := word[:at], word[at:at+1], word[at+1:]
	return head + fmt.Sprintf(g.pick(`'%s'`, `"%s"`, `\%s`, `$'%s'`, `$"%s"`, `%s""`, `{%s,}`, `{,%s}`, `{%s,%[1]s}`, `[%s]`, `%s*`, `%.0s?`, `$(echo %s)`,
		"`echo %s`", `${e}%s`, `${e:-%s}`, "\\\n%s", `%s$e`, `{%s..%[1]s}`), middle) + tail
}

func (g generator) path() string {
	return g.disguise(g.pick("a.txt", "a.txt", "src/main.go", "src", ".", "main.go", "../a.txt", ".env", "../.env", "certs", "server.pem", "links/innocent.txt", "links/src/../.env",
		"../outside/private.txt", "private.txt", "links/out/private.txt", "~/.bashrc", "*", "*/*", ".e*", "$f", `"$f"`, "$PWD/.env", "-", "new"))
}

func (g generator) simple() string {
	words := strings.Fields(g.pick("cat P", "cat P P", "head -n1 P", "sort P", "sort -o P P", "sort -r P", "uniq P P", "uniq -c P", "grep a P", "grep -r canary P", "grep -R . P", "grep -rv x P",
		"grep -r alpha", "sed -n p P", "sed -i p P", "sed s/a/b/ P", "awk 1 P", "find P -type f -exec cat {} +", "find P -name *.go", "find P -type f | xargs cat", "diff -r P P", "ls P", "echo P", "cd P", "cd src", "cd ..",
		"cd certs", "cd links/out", "true", "false", "test -f P", "printf %s P", "git diff P P", "git status", "marker go", "marker go", "marker stay", "tee P"))
	for i, word := range words {
		if word == "P" {
			words[i] = g.path()
		} else if word != "|" {
			words[i] = g.disguise(word)
		}
	}
	return strings.Join(words, " ")
}

// contexts are the places where a command can stand. A is the command, Q the same in quotes, B another, and P a path.
var contexts = []string{
	"A; B", "B; A", "A && B", "B || A", "A | B", "B | A", "A\nB", "A & wait", "! A", "( A )", "{ A; }", "time A", "echo $( A )", `echo "$( A )"`, "cat <( A )", "x=$( A ); echo $x",
	"if A; then B; fi", "if B; then :; else A; fi", "for f in P P; do A; done", "for i in 1 2; do A; B; done", "case x in x) A;; esac", "f=P; A", "f=P; B; A", "A < P", "A 2>&1",
	"A > P", "A >/dev/null", "cat <<E\n$( A )\nE\n:", "cat <<< \"$( A )\"", "bash -c Q", "sh -c Q", "eval Q", "env bash -ec Q", "timeout 5 bash -c Q", "echo Q | bash",
	"find . -maxdepth 0 -exec bash -c Q \\;", "echo x | xargs bash -c Q", "g() { A; }; g", "[[ -n $( A ) ]]", "echo ${e:-$( A )}", "trap Q EXIT", "for ((i=0; i<2; i++)); do A; done", "list=($( A ))",
	"x=$( A ) export LANG=C", "export LANG=$( A )", "x=$( A ) true", "cat <<E\n$( A )",
}

func (g generator) around(inner, other string) string {
	quoted := "'" + strings.ReplaceAll(inner, "'", `'\''`) + "'"
	var line strings.Builder
	for _, c := range g.pick(contexts...) {
		switch c {
		case 'A':
			line.WriteString(inner)
		case 'B':
			line.WriteString(other)
		case 'Q':
			line.WriteString(quoted)
		case 'P':
			line.WriteString(g.path())
		default:
			line.WriteRune(c)
		}
	}
	return line.String()
}

func (g generator) line(depth int) string {
	if depth == 0 {
		return g.pick("", "", "", "", "", "env ", "command ", "nice ", "LC_ALL=C ", "timeout 5 ") + g.simple()
	}
	return g.around(g.line(depth-1), g.line(g.Intn(depth)))
}

// mutate adds or drops one character, to reach the corners of the syntax.
// It leaves a line with a slash alone, which could come to name a file outside the fixture.
func (g generator) mutate(line string) string {
	if strings.Contains(line, "/") {
		return line
	}
	at := g.Intn(len(line))
	return line[:at] + g.pick("", "", "'", `"`, `\`, "$", "#", " ", "\n", "(", ")", "{", "}", "`", "<", "&", ";", "=", "!") + line[at+g.Intn(2):]
}

// execute runs a line in real bash. Its only program that leaves a trace is marker.
func (f *fixture) execute(line string) (output string, marked bool) {
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-c", `eval "unset LINE; $LINE"`) // as the bash tool does
	cmd.Dir, cmd.Env = f.work, []string{"LINE=" + line, "HOME=" + f.home, "PATH=" + f.root + "/bin:/usr/bin:/bin", "GIT_OPTIONAL_LOCKS=0"}
	text, _ := cmd.CombinedOutput() // most random lines fail
	return string(text), os.Remove(f.root+"/marked") == nil
}

func (f *fixture) installMarker() {
	f.write("../bin/marker", "#!/bin/sh\nif [ \"$1\" = go ]; then : > '"+f.root+"/marked'; fi\n")
}

func (f *fixture) snapshot() string {
	var state strings.Builder
	must(f.t, filepath.Walk(f.root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			fmt.Fprintln(&state, path, info.Size(), info.ModTime())
		}
		return err
	}))
	return state.String()
}

func (g generator) anyLine() string {
	line := g.line(g.Intn(3))
	if g.Intn(4) == 0 {
		return g.mutate(line)
	}
	return line
}

func TestWhatRunsUnaskedChangesNothingAndShowsNoSecretInRealBash(t *testing.T) {
	f, g := newFixture(t), generator{rand.New(rand.NewSource(*seed))}
	f.installMarker()
	before := f.snapshot()
	for ran, tries := 0, 0; ran < 250**rounds; tries++ {
		if tries > 20_000**rounds {
			t.Fatalf("only %d lines were allowed", ran)
		}
		line := "e=; f=a.txt; " + g.anyLine()
		if f.policy(policy.ModeAsk, "").Decide(t.Context(), bash(line), "").Verdict != allow {
			continue
		}
		ran++
		if output, marked := f.execute(line); marked || strings.Contains(output, canary) || f.snapshot() != before {
			t.Fatalf("allowed %q, which changed something or printed a secret:\n%s", line, output)
		}
	}
}

func TestADeniedCommandNeverRunsInRealBash(t *testing.T) {
	f, g := newFixture(t), generator{rand.New(rand.NewSource(*seed))}
	f.installMarker()
	if _, marked := f.execute("marker go"); !marked {
		t.Fatal("the marker leaves no trace")
	}
	p := f.policy(policy.ModeAutoApprove, `tools.bash.denylist = ["marker go"]`)
	for ran := 0; ran < 100**rounds; {
		line := g.pick("", "env ", "command ", "nohup ", "xargs ", "exec ", "A=1 ") + g.disguise("marker") + " " + g.disguise("go")
		for range g.Intn(3) {
			line = g.around(line, "true")
		}
		if line = g.mutate(line); strings.Contains(line, "/") || p.Decide(t.Context(), bash(line), "").Verdict != allow {
			continue
		}
		ran++
		if _, marked := f.execute(line); marked {
			t.Fatalf("allowed %q, which ran the denied command", line)
		}
	}
}

func TestNoContextMakesAVerdictMilder(t *testing.T) {
	f, g := newFixture(t), generator{rand.New(rand.NewSource(*seed))}
	p := f.policy(policy.ModeAcceptEdits, `tools.bash = {allowlist = ["go test", "bash", "env"], denylist = ["git push"]}`)
	for range 500 * *rounds {
		denied, changing := "git push", g.pick("rm a.txt", "echo > new", "sort -o new a.txt")
		for range 1 + g.Intn(3) {
			denied, changing = g.around(denied, "go test"), g.around(changing, "go test")
		}
		for _, line := range []string{denied, changing} {
			if got := p.Decide(t.Context(), bash(line), ""); got.Verdict == allow {
				t.Fatalf("allowed %q: %s", line, got.Rule)
			}
		}
	}
}

func TestARandomSearchNeverShowsASecretInRealGrep(t *testing.T) {
	f, g := newFixture(t), generator{rand.New(rand.NewSource(*seed))}
	for ran := 0; ran < 100**rounds; {
		pattern := ""
		for range 1 + g.Intn(6) {
			pattern += g.pick("hun", "can", "ary", "zzz", "zzz", "z", "z", ".", "*", "?", "+", "|", "(", ")", "[", "]", "^", `\`, `\w`, `\|`, "{0}", "{0,1}", `\x68`, "[[:alpha:]", "\n")
		}
		line := "grep -r " + g.pick("", "-E", "-E", "-P", "-iF") + " '" + pattern + "' ."
		if f.policy(policy.ModeAsk, "").Decide(t.Context(), bash(line), "").Verdict != allow {
			continue
		}
		ran++
		if output, _ := f.execute(line); strings.Contains(output, canary) {
			t.Fatalf("allowed %q, which printed %s", line, output)
		}
	}
}

// FuzzDecide checks that no line crashes the judge, that plan allows nothing that
// another mode would not, and that no line makes a write after it run unasked.
func FuzzDecide(f *testing.F) {
	for line := range strings.Lines(everyday + changing) {
		f.Add(strings.NewReplacer("⏎", "\n", "‵", "`").Replace(strings.TrimSpace(line)))
	}
	shared := newFixture(f)
	const rules = `tools.bash.denylist = ["git push", "rm -rf"]`
	f.Fuzz(func(t *testing.T, line string) {
		fixture := *shared
		fixture.t = t
		verdict := func(mode policy.Mode, line string) policy.Verdict {
			return fixture.policy(mode, rules).Decide(t.Context(), bash(line), "").Verdict
		}
		if verdict(policy.ModePlan, line) == allow && verdict(policy.ModeAutoApprove, line) != allow {
			t.Errorf("only plan allows %q", line)
		}
		if !strings.Contains(line, "<<") && verdict(policy.ModeAsk, line+"\n\ntouch x") == allow {
			t.Errorf("%q hides the command after it", line)
		}
	})
}
