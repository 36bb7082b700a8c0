package policy_test

import (
	"strings"
	"testing"

	"agentutils/lib/clitest"
	"agentutils/lib/policy"
)

const everyday = `
	git status && git diff 2>&1 | head
	git log --oneline -10 --graph --format='%h %s'
	git -C src log -n 3 -- main.go
	git --no-pager diff --stat HEAD
	git diff HEAD -- src/
	git diff --cached
	git show HEAD
	git show HEAD:src/main.go
	git log -p -S TODO -- '*.go'
	git log --grep /fix/
	git blame -L 1,1 src/main.go
	git branch -a; git branch --show-current; git tag -l 'v*'; git remote -v; git stash list
	git grep -n TODO
	git rev-parse --show-toplevel; git ls-files --others --exclude-standard; git config user.name; git --version
	ls
	ls -la . src .git
	/bin/ls -l .env
	cat a.txt "my notes.md" my\ notes.md .env.example
	cat src/*.go {a,b}.txt src/[mu]*.go links/src/main.go
	cat < a.txt | sort -rn | uniq -c | head -n 5 | cut -d, -f1 | tr a-z A-Z
	tail -20 a.txt; tail -n +2 a.txt; wc -l *.txt; nl -ba a.txt; xxd -l 16 a.txt; uniq -f 1 a.txt
	cd src && cat main.go ../a.txt
	cd src; cat ../a.txt
	(cd src && ls); cat a.txt
	cd "$(pwd)/src" && ls $PWD
	grep -rn TODO .
	grep -rn "func main" --include='*.go' .
	grep -rniE 'todo|fixme' src
	grep -r 'todo\|fixme\|main'
	grep -r '.*' --include=*.{go,md} .
	grep -r TOKEN . --exclude=.env
	grep -v '^#' a.txt | grep -e /etc/passwd
	rg -n 'package\s+\w+'; rg '\w+Handler\('; rg '^(func|type) [A-Z]'; grep -rE '[0-9]{4}-todo'
	rg -g '*.go' TOKEN; rg -t go '.'; rg --files
	find . -name '*.go' -not -path './vendor/*' -type f
	find . -name '*.go' -exec grep -n TOKEN {} +
	find . -name '*.go' | xargs wc -l | sort -n; find src -print0 2>/dev/null | xargs -0 grep -n TOKEN; cd src && git ls-files | xargs cat
	find src -type f | grep -v _test | sort | head -20 | xargs cat
	grep -rl TODO src | xargs wc -l; grep -rl --include='*.go' TODO | xargs cat; rg -l TODO src | xargs cat; rg --files src | xargs wc -l
	fd -e go; fd -t f main src; realpath --relative-to=. src; expr 1 + 2; node -v && npm -v; pip --version; java -version
	git diff nosuchbranch...HEAD; git symbolic-ref --short HEAD; git config --get remote.origin.url
	for ((i = 0; i < 3; i++)); do echo $((i * 2)); done; [ $? -eq 0 ] && [[ $? -ne 1 ]]
	find src -type f -exec wc -l {} \;
	sed -n '1,20p' a.txt; sed -n '/alpha/,/beta/p' a.txt; sed -E 's/[a-z]+/x/g; $d' a.txt; sed -e 's|a|b|' a.txt; sed -n '/a/{p;q}' a.txt
	awk -F: 'NR>1 {print $1}' a.txt; awk '/alpha|beta/ {print}' a.txt
	git worktree list --porcelain; git reflog show main; git config --get core.autocrlf; uptime -p; free -h
	jq -r '.items[] | .key' data.json
	diff -u a.txt b.txt; diff <(sort a.txt) <(sort b.txt)
	for f in src/*.go; do echo "== $f"; head -5 "$f"; done
	for d in src certs; do (cd $d && ls); done
	f=a.txt; cat $f "${f}"; echo ${f%.txt} ${#f}
	if [ -f a.txt ]; then cat a.txt; else echo none; fi
	[[ -d src && -n "$(git status --porcelain)" ]] || echo "exit $?"
	[ -z "$(git status --porcelain)" ] && echo clean
	case a in a) ls;; *) pwd;; esac
	echo "today is $(date +%F) in $PWD" >&2; printf '%s\n' $((1 + 2)) ‵pwd‵
	ls nowhere 2>/dev/null || true; ls &>/dev/null
	LC_ALL=C sort a.txt; GIT_PAGER=cat git log; env NO_COLOR=1 ls; export LC_ALL=C
	timeout 5 cat a.txt; time ls; command ls; nice -n 5 ls; bash -c 'cd src && ls'
	set -euo pipefail; which go; command -v git; python3 --version
	cat <<'END'⏎$(rm a.txt)⏎END
	ls \⏎  -l # a comment
	echo git push rm -rf
	agent-trust check; agent-trust explain -- rm x; agent-session ps; agent-session wait x; agent-run --help
	git diff | agent-send --wait reviewer
	agent-send 1234 "it's done: $(git log -1 --format=%h)"
`

func TestEverydayCommandsRunUnaskedInEveryMode(t *testing.T) {
	f := newRepository(t)
	expectLines(t, f.policy(policy.ModePlan, ""), policy.Allow, everyday)
	expectLines(t, f.policy(policy.ModeAsk, `tools.bash = {permission = "ask", denylist = ["git push", "rm -rf", "curl"]}`), policy.Allow, everyday)
}

const changing = `
	touch x
	ls; rm a.txt
	ls & rm a.txt
	ls⏎rm a.txt
	ls | tee x
	echo x > a.txt
	echo x >> a.txt
	echo x >| a.txt
	ls &> x
	ls >& x
	ls 2> x
	cat <> x
	> a.txt
	{ ls; } > x
	cat 1< a.txt > /dev/stdout
	cat < a.txt > /dev/stdin
	ls {PATH}> /dev/null
	echo $(rm a.txt)
	echo "‵rm a.txt‵"
	cat <(rm a.txt)
	ls > >(tee x)
	cat <<END⏎$(rm a.txt)⏎END
	cat <<< "$(rm a.txt)"
	x=$(rm a.txt)
	echo ${x:-$(rm a.txt)}
	echo "${HOME:+'$(rm a.txt)'}"
	x='a[$(rm a.txt)]'; echo $((x))
	x='a[$(rm a.txt)]'; [[ $x -eq 1 ]]
	x='a[$(rm a.txt)]'; echo ${!x}
	x='$(rm a.txt)'; echo ${x@P}
	x='a[$(rm a.txt)]'; echo ${HOME:x}
	RANDOM='a[$(rm a.txt)]'
	test -v 'a[$(rm a.txt)]'
	[ $(echo -v) 'a[$(rm a.txt)]' ]
	[[ -v 'a[$(rm a.txt)]' ]]
	printf -v PATH .
	printf %n PATH
	ls # \⏎rm a.txt
	echo "$\⏎(rm a.txt)"
	echo $(cat <<END⏎END)⏎rm a.txt⏎END⏎)
	case $(rm a.txt) in a) ;; esac
	for PATH in .; do ls; done
	ls() { rm a.txt; }; ls
	coproc ls
	PATH=. ls
	PATH=.; ls
	export PATH=.
	X=$(touch y) export LANG=C
	PATH=. export LANG=C; ls
	cat <<EOF
	LD_PRELOAD=./x.so ls
	GIT_EXTERNAL_DIFF=./x git diff
	env PAGER=./x git log
	env -S 'rm a.txt'
	./ls
	src/../cat a.txt
	$(echo rm) a.txt
	{rm,a.txt}
	eval ls
	source a.txt
	command rm a.txt
	timeout 5 rm a.txt
	bash -c 'rm a.txt'
	bash a.txt
	bash -lc ls
	sh -c 'ls &> /dev/null a.txt'
	cat a.txt | bash
	ls | xargs rm
	grep -rl TODO src | xargs sed -i d
	fd -e go -x rm
	npm -v install
	ls | xargs sort
	find src | xargs uniq
	i=0; for n in 1 2; do echo $((i)); i='a[$(rm a.txt)]'; done
	i=0; j=0; for n in 1 2 3; do ((i++)); i=$j; j='a[$(rm a.txt)]'; done
	((PATH = 1)); ls
	echo $((PATH = 1)); ls
	list=($(rm a.txt))
	git symbolic-ref HEAD refs/heads/x
	sudo ls
	sort -o x a.txt
	sort -ro x a.txt
	sort --out=x a.txt
	sort --compress-program=./x a.txt
	sort $(echo -o) x
	sort {-o,x} a.txt
	uniq a.txt x
	uniq - x
	uniq -c 1 2
	xxd -r a.txt x
	tree -o x
	tree -Lo 1 x
	date -s now
	date 010100002000
	hostname other
	file -C
	sed -i s/a/b/ a.txt
	sed -ni p a.txt
	sed --in-pl p a.txt
	sed 'w x' a.txt
	sed 's/a/b/w x' a.txt
	sed 's/a/b/e' a.txt
	sed '1e rm a.txt' a.txt
	sed -n 's/[/]/p;s/w x/' a.txt
	sed -f a.txt
	awk '{print > "x"}' a.txt
	awk 'BEGIN {system("rm a.txt")}'
	awk '{print | "sh"}' a.txt
	awk -f a.txt
	find . -delete
	find . -fprint x
	find . -exec rm {} +
	find . -exec ls {} \; -delete
	find . -exec sh -c 'echo {}' \;
	find . -exec uniq {} +
	find . -execdir ./x \;
	rg --pre ./x alpha
	rg -z alpha
	git commit -m x
	git branch new
	git branch -D main
	git branch -a -m x
	git tag v1
	git stash
	git remote add x y
	git reflog expire --all
	git config user.name x
	git diff --output=x
	git log --outp x
	git log --author -- --output=x
	git diff --ext-diff
	git grep -O./x alpha
	git grep --open-files alpha
	git -c core.fsmonitor=./x status
	git --exec-path=. status
	git --git-dir=x status
	git -p log
	git log --help
	python3 -c pass
	echo $OPENAI_API_KEY
	env
	export
	jq -n env
	jq -n '$ENV'
	awk 'BEGIN {print ENVIRON["KEY"]}'
	ls 'unterminated
`

func TestNothingRidesOnAReadingCommand(t *testing.T) {
	f := newRepository(t)
	expectLines(t, f.policy(policy.ModeAcceptEdits, ""), policy.Ask, changing)
	plan := f.policy(policy.ModePlan, `tools.bash = {permission = "always", allowlist = ["touch", "git"]}`)
	plan.SetAutoApprove(true)
	expectLines(t, plan, policy.Deny, changing)
}

func TestGuardedPathsAskWhicheverWayTheyAreNamed(t *testing.T) {
	f := newRepository(t)
	for line := range strings.Lines(strings.TrimSpace(`
		cat .env
		cat ./src/../.ENV
		cat .e"n"'v'
		cat $'\x2eenv'
		cat .e*
		cat .[e]nv
		cat .[[:alpha:]]nv
		cat .{x,env}
		cat .en{u..w}
		cat */*.pem
		cat < .env
		echo "$(< .env)"
		cat links/innocent.txt
		cat links/*
		cat links/out/private.txt
		cat links/out/../outside/private.txt
		cat links/src/../../outside/private.txt
		cat ../outside/private.txt
		cat /etc/passwd
		cat ~/.ssh/id_rsa
		cat ~root/x
		cat "$HOME/.bashrc"
		cat ~/config/config.toml
		cat /proc/self/environ
		cat /proc/self/cwd/a.txt
		cat < /dev/tcp/localhost/1
		cat .git/config
		cat .agent/config.toml
		cat $(echo .env)
		f=.env; cat $f
		f=a.txt; true && f=.env; cat $f
		f=.env; (f=a.txt); cat $f
		f=.env; f=a.txt | cat $f
		f=a.txt; for i in 1 2; do cat $f; f=.env; done
		for f in a.txt .env; do cat $f; done
		cd .git && cat config
		cd .. && ls
		cd
		cd nowhere; cat ../outside/private.txt
		cd src < nowhere; cat ../outside/private.txt
		cd src & cat ../outside/private.txt
		! cd nowhere && cat ../outside/private.txt
		cd src; for i in 1 2; do cd ..; done; ls
		cd links/out; ls
		cd links/src; cat ../../outside/private.txt
		ls /
		echo ../outside/*
		head -n1 -- .env
		grep TOKEN .env
		grep -e x -- .env
		grep -f .env a.txt
		grep -r TOKEN .
		grep -ri token
		grep -r $! TOKEN
		grep -rv nothing .
		grep -rE 'nothing|.' .
		grep -rE 'x?TOK' .
		grep -r . certs
		grep -R alpha links
		grep -r alpha ..
		grep -d recurse TOKEN .
		grep -r TOKEN --include='*.go' --include='.e*' .
		rg -uu TOKEN
		rg -g '!*.go' canary
		rg --hidden TOKEN
		rg -g '*' TOKEN
		rg TOKEN .env
		diff -rN certs src
		diff .env a.txt
		find . -exec cat {} +
		find . -name '*.go' -o -exec cat {} +
		find . -name certs -exec grep -r . {} +
		find .. -name x
		ls -a | xargs cat
		find . | xargs cat
		find . -name 'my*' | xargs cat
		find certs -print -name '*.go' | xargs cat
		find src -printf '.env ' | xargs cat
		find src | xargs cat < a.txt
		find certs | head -3 | xargs cat
		find src | head a.txt | xargs cat
		find src | grep -o .env | xargs cat
		find src | grep main a.txt | xargs cat
		find src -print0 | grep main | xargs cat
		grep -rl x certs | xargs cat
		grep -rl TODO src certs | xargs cat
		grep -rh TODO src | xargs cat
		rg TODO src | xargs cat
		rg --files certs | xargs cat
		fd . ../outside
		find certs -exec grep -E {} +
		find certs -exec cut -f1 -d {} +
		sed -n p .env
		sed 'r .env' a.txt
		awk 1 .env
		jq -R . .env
		wc --files0-from=.env
		git show HEAD:.env
		git log -L1,1:.env
		git diff --no-index /dev/null .env
		git diff --no-index src certs
		git blame --contents .env a.txt
		git -C .. status
		git config --list
	`)) {
		expectLines(t, f.policy(policy.ModeAcceptEdits, ""), policy.Ask, line)
	}
}

func TestGuessesCannotSpellOutASecret(t *testing.T) {
	p := newFixture(t).policy(policy.ModeAcceptEdits, "")
	expectLines(t, p, policy.Allow, "grep -r TOKEN=x .")
	for _, guess := range []string{"h", "hu", "hun", "hunt"} {
		expectLines(t, p, policy.Ask, "grep -r TOKEN="+guess+" .")
	}
	expectLines(t, p, policy.Ask, "grep -r TOKEN=huntx .")
	expectLines(t, p, policy.Allow, "grep -r TOKEN=huntx src")
}

func TestPatchesAskOnlyWhenASecretIsInThem(t *testing.T) {
	f := newRepository(t)
	p := f.policy(policy.ModeAcceptEdits, "")
	expectLines(t, p, policy.Allow, "git diff")
	f.git("add", "-f", ".env")
	expectLines(t, p, policy.Ask, "git diff --cached\ngit diff HEAD\ngit status -v\ngit show :.env\ngit show "+f.git("rev-parse", ":.env")+"\ngit show -s "+f.git("rev-parse", ":.env")+"^{blob}")
	f.git("commit", "-qm", "oops")
	expectLines(t, p, policy.Allow, "git diff\ngit show --stat\ngit log\ngit show HEAD~1\ngit log -p -- src\ngit show "+f.git("rev-parse", "HEAD~1"))
	f.write(".env", "TOKEN=new\n")
	expectLines(t, p, policy.Ask, "git diff\ngit show\ngit show --stat -p\ngit log -p\ngit diff -- '.e*'\ncd src && git diff\ngit diff --src-prefix --stat\ngit grep TOKEN")
	expectLines(t, p, policy.Allow, "git diff src\ngit diff --name-only")
	f.git("rm", "-qf", ".env")
	f.git("commit", "-qm", "remove the secret")
	expectLines(t, p, policy.Ask, "git show\ngit log -1 -p --format=%s")
}

func TestGitAsksWhereTheRepositoryCouldRunAProgram(t *testing.T) {
	f := newRepository(t)
	p := f.policy(policy.ModeAcceptEdits, "")
	f.write("fake/HEAD", "ref: refs/heads/main\n")
	expectLines(t, p, policy.Ask, "git -C fake log\ncd fake && git status")
	f.git("remote", "add", "origin", "https://me:"+canary+"@example.com/app")
	expectLines(t, p, policy.Ask, "git remote -v\ngrep -r example.com .")
	f.git("config", "core.fsmonitor", "./watch")
	expectLines(t, p, policy.Ask, "git status")
}

func TestAProgramThatTheProjectBringsIsNotAReader(t *testing.T) {
	f := newFixture(t)
	f.write("bin/ls", "#!/bin/sh\n")
	t.Setenv("PATH", f.path("bin")+":/usr/bin:/bin")
	expectLines(t, f.policy(policy.ModeAsk, ""), policy.Ask, "ls")
	expectLines(t, f.policy(policy.ModeAsk, ""), policy.Allow, "cat a.txt")
}

func TestAllowlist(t *testing.T) {
	p := newRepository(t).policy(policy.ModeAcceptEdits, `tools.bash.allowlist = ["go test", "git", "make", "npm run test:*", "find", "sort", "sed -i", "env", "xargs",
		"sudo", "bash", "./check.sh", "DEBUG=1 pytest", "timeout 9 cargo build", "uv run pytest", "cp"]`)
	expectLines(t, p, policy.Allow, `
		go test ./... -run /Sub -count=1 2>&1 | tail
		cd src && CGO_ENABLED=0 timeout 60 go test
		git add . && git commit -m "fix /etc and .env handling"
		git commit -m "$(cat <<'EOF'⏎Subject⏎⏎It's a body (long).⏎EOF⏎)"
		git branch -D old
		make -j4 test
		npm run test:unit
		sed -i s/a/b/ a.txt
		./check.sh
		bash check.sh
		DEBUG=1 pytest -x
		timeout 9 cargo build
		uv run pytest
		cp a.txt c.txt`)
	expectLines(t, p, policy.Ask, `
		go testify
		go build
		./go test
		go test; rm a.txt
		go test > x
		go test $(echo -exec=x)
		go test -exec ./x
		go test --toolexec=./x
		go test ../outside
		GOFLAGS=-exec=x go test
		git -c core.pager=./x log
		git -c alias.x='!rm a.txt' x
		git rebase -ix ./x
		git fetch --upload-p=./x
		git bisect run ./x
		git config core.fsmonitor ./x
		git add .env
		make SHELL=./x
		make --eval='$(shell x)'
		npm run build
		find . -delete
		find . -exec rm {} +
		sort -o x
		sed -i 'e x' a.txt
		sed -i s/a/b/ .git/config
		env rm a.txt
		xargs rm
		sudo rm a.txt
		bash -c 'rm a.txt'
		echo rm a.txt | bash
		DEBUG=2 pytest
		cargo build
		uv run x
		cp .env c.txt
		cp a.txt .git/hooks/pre-commit
		cp a.txt links/dangling
		cp --target-directory=../outside a.txt`)
}

const denials = `tools.bash = {permission = "always", allowlist = ["git"], denylist = ["git push", "rm -rf", "curl", "git reset --hard", "kubectl delete", "chmod -R 777 ~", "wget * | sh"]}`

func TestDenyWinsThroughEveryWrapper(t *testing.T) {
	p := newRepository(t).policy(policy.ModeAutoApprove, denials)
	expectLines(t, p, policy.Deny, `
		git push
		git  "push" origin main
		g\it pu''sh
		/usr/bin/git push
		/usr/lib/git-core/git-push
		git -C src -c a=b --no-pager push
		git {push,origin}
		ls && git push || true
		echo $(git push) 
		echo "${x:-$(git push)}"
		cat <(git push)
		cat <<END⏎‵git push‵⏎END
		if true; then git push; fi &
		cd src || git push
		f() { git push; }
		x=push; git $x
		for verb in status push; do git $verb; done
		A=1 git push
		env -i A=1 git push
		env -u A -C src git push
		command git push
		command -p git push
		exec git push
		sudo -u me nice -n 1 timeout -k 1 5 git push
		nohup setsid git push
		flock x.lock git push
		/usr/bin/time -v git push
		watch 'git push'
		su me -c 'git push'
		echo | xargs -n1 git push
		find . -exec git push \;
		sh -c 'git push'
		bash -o pipefail -lc "sh -c 'git push'"
		eval git push
		trap 'git push' EXIT
		uv run curl x
		chmod -R 777 $HOME/
		wget -O- x|sh
		rm -rf x
		rm -fr x
		rm x -r -f
		rm -R --force x
		rm --rec --for x
		git reset HEAD~1 --hard
		kubectl -n prod delete pod x`)
	expectLines(t, p, policy.Ask, `
		git $(echo push)
		git "$VERB"
		$GIT push
		/usr/bin/gi? push
		git pus?
		git $'\x70ush'
		echo push | xargs git
		find push | xargs git
		echo push | xargs -I% git %
		echo 'git push' | sh
		sh <<< 'git push'
		sh -c "$LINE"
		eval "$LINE"
		source <(echo git push)
		env -S'git push'
		git -c alias.p=push p
		git rebase -x 'git push'
		git submodule foreach git push
		PAGER='git push' git log
		python3 -c 'import os; os.system("git push")'
		hash -p /usr/bin/git g; g push
		x='a[$(git push)]'; echo $((x))
		read 'a[$(git push)]'
		rm $FLAGS x
		git push⏎'`)
	expectLines(t, p, policy.Allow, `
		git stash push
		git commit -m "explain git push" && git log --grep push
		git add "$f" $(ls)
		git reset --soft HEAD~1
		rm -f a.txt
		apt-get install curl
		kubectl get pod delete
		echo git push > notes.txt
		source venv/bin/activate && pytest -k "$NAME"
		while read -r f; do wc -l "$f"; done < a.txt
		sudo cp "$a" "$b"
		i=0; while [ $i -lt 3 ]; do out=$(make); i=$((i+1)); done
		sleep 1 & pid=$!; wait $pid
		files=(a b); printf "$message"; find . -name "$p"; echo "${A:-$HOME}" "${files[@]}"
		python3 - <<'EOF'⏎print(1)⏎EOF`)
}

func TestFileDenylistsBindTheShell(t *testing.T) {
	f := newRepository(t)
	p := f.policy(policy.ModeAutoApprove, "tools.read.denylist = ['src/util.go', '*.pem']\ntools.edit.denylist = ['b.txt']")
	expectLines(t, p, policy.Deny, `
		cat src/util.go
		cd links/src && head u*
		cp certs/server.pem x
		cat /dev/..$PWD/src/util.go
		python3 ../outside/other.pem
		grep -r nothing src
		git show HEAD
		git show HEAD:src/util.go
		echo > b.txt
		rm b.txt`)
	expectLines(t, p, policy.Ask, "cat $(ls)\ncat /proc/self/cwd/src/util.go\nls | xargs cat\nsed -i d b.txt\necho > $f\neval $x")
	expectLines(t, p, policy.Allow, "cat b.txt src/main.go\ngrep -r x src --exclude=util.go\ncp b.txt c.txt\nmake")
	expectLines(t, p, policy.Allow, `curl "http://localhost:$PORT/"; kill $(cat a.txt)`)
}

func TestAFileDenylistCoversTheFolderAroundTheFile(t *testing.T) {
	f := newFixture(t)
	f.write("db/schema.sql", "")
	f.write("build/out", "")
	p := f.policy(policy.ModeAutoApprove, "tools.read.denylist = ['src/util.go']\ntools.edit.denylist = ['db/schema.sql']")
	expectLines(t, p, policy.Ask, "rm -r db\nmv db old\nmv src old\ncp -r src copy\ncp -rt build src\ntar cf all.tar .\nzip -r all.zip src")
	expectLines(t, p, policy.Deny, "cp build/schema.sql db\nmv schema.sql db/")
	expectLines(t, p, policy.Allow, "rm -r build\ncp -r db copy\ncp a.txt db\nmv a.txt src/\ntar cf db.tar db")
}

func TestRipgrepAsksAboutAHiddenSecretOnlyIfItWouldReadIt(t *testing.T) {
	clitest.Need(t, "rg")
	for ignored, want := range map[string]policy.Verdict{
		"": policy.Allow, ".env*\n!.env.example": policy.Allow, "!.env": policy.Ask, "!/.e*  \r\n": policy.Ask, "!.[e]nv": policy.Ask, "!**": policy.Ask,
	} {
		f := newFixture(t)
		f.write(".ignore", ignored)
		expectLines(t, f.policy(policy.ModeAsk, ""), want, "rg -n TOKEN .")
		if output, _ := f.execute("rg -n TOKEN ."); strings.Contains(output, canary) != (want == policy.Ask) {
			t.Errorf("with %q, rg printed %q", ignored, output)
		}
	}
}

func TestOurCommandsCannotGrantMore(t *testing.T) {
	f := newFixture(t)
	const always = `
		agent-trust add
		agent-trust --log-level warn add .
		agent-trust rm ..
		agent-trust $verb
		/opt/bin/agent-trust add
		sudo env A=1 sh -c 'agent-trust add'
		agent-session approve 1234
		agent-session --log-level warn approve 1234
		agent-session pane x
		agent-run --trust hello`
	options := f.options(policy.ModeAcceptEdits, `tools.bash = {permission = "always", allowlist = ["agent-trust", "agent-run", "agent-session"]}`)
	options.Sandbox = true
	p := policy.New(options)
	p.Grant(bash("agent-trust add"), "group")
	expectLines(t, p, policy.Ask, always+`
		agent-run --yolo hello
		agent-run hello -auto-approve
		agent-run --agent=smart-approve hello
		agent-chat --mode custom
		agent-run -c hello
		agent-run "$(cat a.txt)"
		agent-session new --cwd . --yolo
		agent-run hello --worktree x
		AGENT_SESSION= agent-send 1234 hello
		env -i agent-session new --cwd .
		unset AGENT_SESSION; agent-send 1234 hello`)
	expectLines(t, p, policy.Allow, "agent-run hello\nagent-run --agent plan hello\nagent-trust deny")
	p.SetAutoApprove(true)
	expectLines(t, p, policy.Ask, always)
	expectLines(t, p, policy.Allow, "agent-run --yolo hello")

	expectLines(t, f.policy(policy.ModeAsk, "tools.bash.permission = 'always'"), policy.Ask, "agent-run hello")
	p = f.policy(policy.ModeAcceptEdits, "")
	expectLines(t, p, policy.Allow, "agent-session new --cwd src --attach --prompt 'fix it'\nagent-session stop 1234\nagent-session resume 1234")
	expectLines(t, p, policy.Ask, "agent-session new $flags\nagent-session rm 1234\n./agent-send 1234 hello")
	expectLines(t, f.policy(policy.ModePlan, ""), policy.Deny, "agent-session new --cwd .")
	expectLines(t, f.policy(policy.ModeAutoApprove, "tools.send.permission = 'never'"), policy.Deny, "agent-send 1234 hello")
}

func TestHugeLinesAsk(t *testing.T) {
	p := newFixture(t).policy(policy.ModeAutoApprove, denials)
	for _, line := range []string{
		strings.Repeat("ls;", 30_000), strings.Repeat("( ", 5000) + "ls" + strings.Repeat(" )", 5000), strings.Repeat("x", 2<<20),
		"git " + strings.Repeat("{a,b}", 40), strings.Repeat("for a in 1 2 3 4 5 6; do ", 12) + "ls" + strings.Repeat("; done", 12),
		strings.Repeat("sudo -a ", 60) + "$x",
	} {
		if got := p.Decide(t.Context(), bash(line), ""); got.Verdict != policy.Ask {
			t.Errorf("%.40q: got %v", line, got)
		}
	}
}
