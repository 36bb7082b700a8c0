PREFIX ?= /usr/local
VERSION ?= $(shell git describe --tags --dirty --always 2>/dev/null || echo unknown)
COMMANDS := agent-run agent-chat agent-session agent-send agent-trust
LDFLAGS := -s -w -X agentutils/lib/command.Version=$(VERSION:v%=%)
PACKAGES := ./... ./scripts/...

.PHONY: build install uninstall test test-race test-live test-peers lint demo clean

build:
	go build -trimpath -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 $(COMMANDS:%=bin/%) '$(DESTDIR)$(PREFIX)/bin'

uninstall:
	rm -f $(COMMANDS:%='$(DESTDIR)$(PREFIX)/bin/%')

# The tests build the commands themselves, which Go's test cache cannot see.
test:
	go test -count=1 -timeout 30m $(PACKAGES)

lint:
	golangci-lint run $(PACKAGES)
	go vet $(PACKAGES)
	GOOS=darwin GOARCH=arm64 go vet -tags crossvet ./...

clean:
	rm -rf bin dist
