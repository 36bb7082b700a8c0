package tui

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/llm"
	"agentutils/lib/tui/dialog"
	"agentutils/lib/tui/style"
)

// ownProvider is the name under which a server that is not built in is saved.
const ownProvider = "custom"

// account is what the first run asks for.
type account struct {
	choice                        int // in the list of providers
	provider, baseURL, model, key string
}

// firstRun sets up a provider, asking again until one answers.
func (c *chat) firstRun() error {
	c.transcript.print(paragraph, style.Plain.Wrap("Welcome. The agent needs a model, and none is set up yet.", c.transcript.width())...)
	var a account
	for {
		var given bool
		if a, given = c.askForAccount(a); !given {
			return errLeft
		}
		err := c.work(job{label: "Checking " + a.provider}, func(ctx context.Context) error { return a.checkAndSave(ctx, c.paths) })
		if err == nil {
			c.transcript.note("It works. Saved in " + c.short(c.paths.File()))
			c.queue.Paused = false
			return nil
		}
		c.report(err)
	}
}

// askForAccount starts from the answers that last failed, if any, so that only the wrong one needs typing.
func (c *chat) askForAccount(last account) (a account, given bool) {
	builtins := llm.Builtins()
	providers := &dialog.Form{Title: "Which provider?", Choice: last.choice}
	for _, builtin := range builtins {
		providers.Choices = append(providers.Choices, builtin.Name)
	}
	providers.Choices = append(providers.Choices, "another OpenAI-compatible server")
	if !c.ask(providers) {
		return a, false
	}
	a = account{choice: providers.Choice, provider: ownProvider}
	keyTitle := "Paste its API key, or leave this empty if it needs none."
	if a.choice < len(builtins) {
		a.provider, a.model = builtins[a.choice].Name, builtins[a.choice].DefaultModel
		keyTitle = "Paste your " + a.provider + " API key. It goes in a file that only you can read."
	}
	again := a.provider == last.provider
	if again {
		a.baseURL, a.model = last.baseURL, last.model
	}
	line := func(into *string, title, label string, secret bool) bool {
		form := &dialog.Form{Title: title, TextLabel: label, Text: *into, Secret: secret, NeedsText: !secret}
		accepted := c.ask(form)
		*into = strings.TrimSpace(form.Text)
		return accepted
	}
	if a.provider == ownProvider && !line(&a.baseURL, "Where is it? For example http://127.0.0.1:8080/v1", "URL", false) {
		return a, false
	}
	if !line(&a.key, keyTitle, "Key", true) {
		return a, false
	}
	if a.model == "" || again { // the account may lack the default model
		given = line(&a.model, "Which model, as the server names it?", "Model", false)
		return a, given
	}
	return a, true
}

// checkAndSave asks the model for a word, and saves nothing unless it answers.
// The key goes in the state folder, since people publish their config folders.
func (a account) checkAndSave(ctx context.Context, paths config.Paths) error {
	cfg, err := config.Load(paths, nil)
	if err != nil {
		return err
	}
	ref, keyFile := a.provider+"/"+a.model, filepath.Join(paths.State, "keys", a.provider)
	settings, provider := []config.Setting{config.Set(ref, "active_model")}, cfg.Providers[a.provider]
	if a.provider == ownProvider {
		provider = config.Provider{API: "chat", BaseURL: a.baseURL}
		settings = append(settings, config.Set("chat", "providers", a.provider, "api"), config.Set(a.baseURL, "providers", a.provider, "base_url"))
	}
	if a.key != "" {
		if provider.APIKeyFile, err = writeKey(keyFile+".new", a.key); err != nil {
			return err
		}
		defer os.Remove(provider.APIKeyFile)
		settings = append(settings, config.Set(keyFile, "providers", a.provider, "api_key_file"))
	}
	provider.MaxRetries = new(0)
	cfg.Providers = map[string]config.Provider{a.provider: provider}
	if bad := cfg.Check(); bad != nil {
		return fault.New(fault.Usage, "%q %s", a.baseURL, bad.Problem).Hint("%s", bad.Hint)
	}
	if err := greet(ctx, cfg, ref); err != nil {
		return fault.New(fault.CodeOf(err), "%w", err).Hint("nothing was saved; try again, or press esc to leave")
	}
	if a.key != "" {
		if err := os.Rename(provider.APIKeyFile, keyFile); err != nil {
			return err
		}
	}
	return config.Save(paths.File(), settings...)
}

func writeKey(path, key string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(key+"\n"), 0o600)
}

func greet(ctx context.Context, cfg *config.Config, ref string) error {
	model, err := llm.Resolve(ctx, cfg, ref)
	if err != nil {
		return err
	}
	_, err = llm.NewClient(model).Stream(ctx, llm.Request{Messages: []*event.Message{{Role: event.User, Content: "Reply with OK."}}}, nil)
	return err
}
