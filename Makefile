PREFIX ?= /usr/local
VERSION := $(shell cat lib/command/version.txt)
PACKAGES := ./... ./scripts/...

.PHONY: build install uninstall dist notices test test-race test-tools test-live test-peers lint bench demo clean

# The tag is optional. It leaves out a Markdown renderer that we never call, and so starts faster.
build:
	go build -trimpath -tags urfave_cli_no_docs -ldflags '-s -w' -o bin/ ./cmd/...

demo: build
	go run ./scripts/demo bin/agent-run

install: build
	scripts/install install bin '$(DESTDIR)$(PREFIX)'

uninstall:
	scripts/install uninstall bin '$(DESTDIR)$(PREFIX)'

dist: build
	scripts/dist bin dist '$(VERSION)'

# Run this after a change of dependencies.
notices:
	go run ./scripts/notices > lib/command/licenses.new && mv lib/command/licenses.new lib/command/licenses.txt

# The tests build the commands themselves, which Go's test cache cannot see.
test:
	go test -count=1 -timeout 30m $(PACKAGES)

# The commands that the tests start are built with the race detector too.
test-race:
	GOFLAGS="$$(go env GOFLAGS) -race" go test -count=1 -timeout 60m ./...

# Real MCP servers. Without them their tests are skipped.
# Unless zod is named, npm gives the server and its SDK different copies, and its schemas lose their descriptions.
test-tools:
	npm install --prefix bin/node --no-audit --no-fund --ignore-scripts --save-exact \
		@modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/conformance@0.1.16 zod@4.7.4

# Runs a real local model server, which it downloads the first time.
test-live:
	go test ./scripts/demo -run Live -live -v -count=1 -timeout 60m

# Hosts the real Claude Code and Codex, on a scripted model and a private loopback network.
test-peers:
	npm install --prefix bin/peers --no-audit --no-fund @anthropic-ai/claude-code@2.1.361 @openai/codex@0.182.0
	AGENT_TEST_PEERS='$(CURDIR)/bin/peers' go test ./lib/host -run Peers -count=1 -timeout 15m

# Installs the peers the first time. BENCH='-h' lists the options.
bench: build
	go run ./scripts/bench -write docs/performance.md $(BENCH)

lint:
	golangci-lint run $(PACKAGES)
	go vet $(PACKAGES)
	GOOS=darwin GOARCH=arm64 go vet -tags crossvet ./...

clean:
	rm -rf bin dist
