package llm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

const (
	maxKeyBytes    = 16 << 10
	keyCommandTime = time.Minute // enough to type a passphrase
)

// KeyVariables returns the names of all variables that hold provider keys.
func KeyVariables(cfg *config.Config) []string {
	var names []string
	for _, builtin := range hosted {
		names = append(names, builtin.KeyVariable)
	}
	for _, provider := range cfg.Providers {
		names = append(names, provider.APIKeyEnv)
	}
	return distinct(names)
}

// Keys returns the provider keys in variables, key files and headers. It runs no key command.
func Keys(cfg *config.Config) []string {
	var keys []string
	for _, variable := range KeyVariables(cfg) {
		keys = append(keys, unquote(os.Getenv(variable)))
	}
	for _, provider := range cfg.Providers {
		keys = append(keys, secretHeaders(provider)...)
		if provider.APIKeyFile != "" {
			text, _ := plaintext.ReadFile(keyPath(cfg.Paths, provider.APIKeyFile), maxKeyBytes) // reported if that provider is used
			keys = append(keys, unquote(text))
		}
	}
	return distinct(keys)
}

func secretHeaders(provider config.Provider) []string {
	var secrets []string
	for name, value := range provider.Headers {
		if containsAny(strings.ToLower(name), "key", "auth", "token", "secret") {
			secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
		}
	}
	return secrets
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}

// keyPath starts a relative path at the configuration folder, so that it means the same under cron.
func keyPath(paths config.Paths, file string) string {
	if file = paths.Expand(file); filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(paths.Config, file)
}

func unquote(key string) string { return strings.Trim(key, "\"' \t\r\n") }

func hasKey(settings config.Provider) bool {
	return unquote(os.Getenv(settings.APIKeyEnv)) != "" || settings.APIKeyFile != "" || settings.APIKeyCommand != ""
}

// keyHolder is the key in use.
type keyHolder struct {
	mu            sync.Mutex
	value, source string
	accepted      bool // the provider has taken this value at least once
}

func (k *keyHolder) get() (value, source string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.value, k.source
}

func (k *keyHolder) markAccepted() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.accepted = true
}

// loadKey reads the first source that the provider has: variable, file, command.
func (s *service) loadKey(ctx context.Context) error {
	text, source := os.Getenv(s.APIKeyEnv), s.APIKeyEnv
	var err error
	switch {
	case unquote(text) != "":
	case s.APIKeyFile != "":
		source = s.APIKeyFile
		text, err = plaintext.ReadFile(s.APIKeyFile, maxKeyBytes)
	case s.APIKeyCommand != "":
		source = "the output of api_key_command"
		text, err = runKeyCommand(ctx, s.APIKeyCommand)
	case s.APIKeyEnv == "" || s.APIKeyEnv == s.vendor.KeyVariable && !s.official():
		return nil // a server of the user's own may need none
	default:
		return fault.New(fault.Usage, "no key for %s: %s is not set", s.name, variableName(s.APIKeyEnv)).
			Hint("export it, or set api_key_file or api_key_command under [providers.%s]", s.name)
	}
	key := unquote(text)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fault.New(fault.Usage, "cannot get the key for %s: %w", s.name, err).Hint("check [providers.%s] in the configuration", s.name)
	case key == "":
		return fault.New(fault.Usage, "no key for %s: %s is empty", s.name, source).Hint("put the key there")
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) || strings.Contains(key, "_KEY="):
		return fault.New(fault.Usage, "%s holds more than a key", source).Hint("leave only the key: one word of ASCII, without NAME= or comments")
	}
	s.key.value, s.key.source = key, source
	return nil
}

// variableName keeps a key that was pasted into api_key_env out of messages.
func variableName(name string) string {
	if name != strings.ToUpper(name) && len(name) > 24 || strings.Contains(name, "-") {
		return "the variable that api_key_env names"
	}
	return name
}

// renewKey fetches the key again after one that used to work was refused, as
// short-lived tokens are. It reports whether there is now another to try.
func (s *service) renewKey(ctx context.Context, refused string) bool {
	s.key.mu.Lock()
	defer s.key.mu.Unlock()
	if s.key.value == refused && s.key.accepted {
		s.key.accepted = false
		if s.loadKey(ctx) != nil {
			return false
		}
	}
	return s.key.value != refused
}

// runKeyCommand returns the first line of output, where password managers put the secret.
func runKeyCommand(ctx context.Context, line string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, keyCommandTime)
	defer cancel()
	defer time.AfterFunc(firstNotice, func() { slog.Warn("still waiting for api_key_command") }).Stop()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	stdout, stderr := &shortBuffer{}, &shortBuffer{}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, time.Second
	err := cmd.Run()
	key, _, _ := strings.Cut(strings.TrimSpace(string(*stdout)), "\n")
	switch {
	case ctx.Err() != nil:
		return "", errors.New("api_key_command did not finish within a minute")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay): // it may leave an agent running
		return "", errors.New("api_key_command failed: " + cmp.Or(plaintext.Line(redact(string(*stderr), key), 200), err.Error()))
	}
	return key, nil
}

// shortBuffer takes a key's worth of output and refuses more.
type shortBuffer []byte

func (b *shortBuffer) Write(p []byte) (int, error) {
	if len(*b)+len(p) > maxKeyBytes {
		return 0, errors.New("too much output")
	}
	*b = append(*b, p...)
	return len(p), nil
}

// redact takes secrets out of text from outside. Very short ones are placeholders, and would match ordinary words.
func redact(text string, secrets ...string) string {
	for _, secret := range secrets {
		if len(secret) >= 8 {
			text = strings.ReplaceAll(text, secret, "[key]")
		}
	}
	return text
}
