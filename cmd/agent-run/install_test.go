package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/llmtest"
)

func script(t *testing.T, name string) string {
	path, err := filepath.Abs("../../scripts/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheMainJobRunsFromThePackageAsAnOrdinaryUser(t *testing.T) {
	clitest.Need(t, "dpkg-deb")
	w, _ := scripted(t, llmtest.Bash("id -u > user"), llmtest.Say("done"))
	w.Run(script(t, "dist"), clitest.Bin(t), "dist", "1.2.3").Exits(0)
	w.Sh("tar -tzf dist/*.tar.gz").Exits(0).Prints("/bin/agent-chat").Prints("/share/man/man1/agent-send.1")
	w.Sh("dpkg-deb -f dist/*.deb Version Depends && dpkg-deb -x dist/*.deb root").Exits(0).Prints("1.2.3").Prints("libc6 (>= 2.")

	run := w.Command(w.Path("root/usr/bin/agent-run"), "go", "--auto-approve")
	if os.Getuid() == 0 {
		const nobody = 65534
		w.Run("chown", "-R", "65534", filepath.Dir(w.Work)).Exits(0)
		run.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	w.StartCommand(run).Finish().Exits(0).Prints("done")
	if user := strings.TrimSpace(w.Read("user")); user == "" || user == "0" {
		t.Errorf("the command ran as %q", user)
	}
}

func TestInstalledManualsAndCompletions(t *testing.T) {
	w, _ := scripted(t)
	prefix := w.Path("~/pre fix")
	w.Run(script(t, "install"), "install", clitest.Bin(t), "~/pre fix").Exits(0) // as zsh passes PREFIX=~/…
	w.Run("agent-run", "hello", "--session", "shop: lead").Exits(0)
	w.Env = append(w.Env, "SHARE="+prefix+"/share", "MANWIDTH=200")

	shells := map[string]string{
		"bash": `. "$SHARE/bash-completion/completions/agent-run"; COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
			_agentutils $COMP_WORDS "${LINE##* }"; eval "printf '%s\n' ${COMPREPLY[*]}"`,
		"zsh": `compadd() { print -rl -- ${(P)2} }; words=(${=LINE}); CURRENT=$#words; PREFIX=$words[-1]
			run() { . "$SHARE/zsh/site-functions/_agentutils" }; run`,
		"fish": `set fish_complete_path $SHARE/fish/vendor_completions.d; complete -C "$LINE"`,
	}
	for shell, code := range shells {
		t.Run(shell, func(t *testing.T) {
			clitest.Need(t, shell)
			for line, want := range map[string]string{
				"agent-run --max-tu":    "--max-turns",
				"agent-session rew":     "rewind",
				"agent-session show sh": "shop: lead",
				"agent-send sh":         "shop: lead",
				"agent-chat --resume s": "shop: lead",
			} {
				out, err := (&exec.Cmd{Path: "/usr/bin/env", Args: []string{"env", "LINE=" + line, shell, "-c", code}, Env: w.Env, Dir: w.Work}).Output()
				equal(t, line+": error", err, nil)
				equal(t, line, string(out), want+"\n")
			}
		})
	}
	t.Run("bash, after a colon", func(t *testing.T) {
		w.Write("complete", `. "$SHARE/bash-completion/completions/agent-send"
			COMP_LINE='agent-send shop:\ l' COMP_POINT=${#COMP_LINE} COMP_WORDS=(agent-send shop : '\ l') COMP_CWORD=3
			_agentutils agent-send '\ l'; echo "${COMPREPLY[@]}"`)
		equal(t, "what replaces the end", w.Run("bash", "complete").Exits(0).Stdout, "\\ lead\n")
	})
	t.Run("man", func(t *testing.T) {
		clitest.Need(t, "man")
		for name, want := range map[string]string{"agent-run": "--max-turns N", "agent-session": "--dry-run", "agent-trust": "explain"} {
			equal(t, name+": warnings", w.Sh(`man --warnings -l "$SHARE/man/man1/`+name+`.1"`).Exits(0).Prints(want).Stderr, "")
		}
	})

	w.Run("agent-trust", "--show-license").Exits(0).Prints("MIT License").Prints("github.com/mattn/go-sqlite3")
	w.Run(script(t, "install"), "uninstall", "bin", prefix).Exits(0)
	equal(t, "files left", w.Run("find", prefix, "-type", "f").Stdout, "")
}
