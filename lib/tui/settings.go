package tui

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"agentutils/lib/config"
	"agentutils/lib/fault"
	"agentutils/lib/llm"
	"agentutils/lib/plaintext"
	"agentutils/lib/tui/dialog"
	"agentutils/lib/tui/style"
)

const autoApproveAgent = "auto-approve"

// pick returns given or, if that is empty, the label that the user picks. Text
// that matches nothing is returned as typed, and a cancelled picker gives "".
func (c *chat) pick(given, title string, items []dialog.Item, current string) string {
	if given != "" {
		return given
	}
	picker := dialog.NewPicker(title, items, slices.IndexFunc(items, func(item dialog.Item) bool { return item.Label == current }))
	if !c.ask(picker) {
		return ""
	}
	item, _ := picker.Selected()
	return cmp.Or(item.Label, strings.TrimSpace(picker.Query()))
}

func plainItems(labels []string) (items []dialog.Item) {
	for _, label := range labels {
		items = append(items, dialog.Item{Label: label})
	}
	return items
}

// save keeps a setting for later sessions.
func (c *chat) save(setting config.Setting) error {
	if err := config.Save(c.paths.File(), setting); err != nil {
		return err
	}
	c.transcript.note(fmt.Sprintf("Saved %s = %s", setting.Key[0], setting.Value))
	return nil
}

func (c *chat) modelItems() (items []dialog.Item) {
	for _, model := range llm.Choices(c.session.Config()) {
		item := dialog.Item{Label: model.Selector()}
		if model.ContextWindow > 0 {
			item.Detail = plaintext.Tokens(model.ContextWindow) + " context"
		}
		if model.Alias != "" {
			item.Detail = strings.TrimSpace(model.Ref + "  " + item.Detail)
		}
		items = append(items, item)
	}
	return items
}

func (c *chat) chooseModel(name string) error {
	current := c.session.Status().Model
	items := slices.DeleteFunc(c.modelItems(), func(item dialog.Item) bool { return item.Label == current })
	if name = c.pick(name, "Model", slices.Insert(items, 0, dialog.Item{Label: current, Detail: "in use"}), current); name == "" {
		return nil
	}
	if err := c.work(job{label: "Switching model"}, func(ctx context.Context) error { return c.session.SetModel(ctx, name) }); err != nil {
		return err
	}
	// A project's alias or provider would mean nothing in other folders.
	if everywhere, err := config.Load(c.paths, nil); err == nil && definedOnlyIn(c.session.Config(), everywhere, name) {
		c.transcript.note("Using " + name + " in this conversation.")
		return nil
	}
	return c.save(config.Set(name, "active_model"))
}

func definedOnlyIn(project, everywhere *config.Config, model string) bool {
	defines := func(cfg *config.Config) bool {
		provider, _, _ := strings.Cut(model, "/")
		_, isAlias := cfg.Models[model]
		_, hasProvider := cfg.Providers[provider]
		return isAlias || hasProvider
	}
	return defines(project) && !defines(everywhere)
}

func (c *chat) chooseThinking(level string) error {
	if level = c.pick(level, "Thinking", plainItems(config.ThinkingLevels), c.session.Status().Thinking); level == "" {
		return nil
	}
	if err := c.session.SetThinking(level); err != nil {
		return err
	}
	return c.save(config.Set(level, "thinking"))
}

func (c *chat) agentItems() (items []dialog.Item) {
	for _, agent := range c.session.Agents() {
		if !agent.Subagent {
			items = append(items, dialog.Item{Label: agent.Name, Detail: agent.Description})
		}
	}
	return items
}

func (c *chat) chooseAgent(name string) error {
	if name = c.pick(name, "Agent", c.agentItems(), c.session.Status().Agent); name == "" {
		return nil
	}
	return c.session.SetAgent(name)
}

// nextAgent passes over agents that cannot be had here.
func (c *chat) nextAgent() (err error) {
	agents, current := c.agentItems(), c.session.Status().Agent
	at := slices.IndexFunc(agents, func(item dialog.Item) bool { return item.Label == current })
	for step := 1; step <= len(agents); step++ {
		next := agents[(at+step)%len(agents)]
		if err = c.session.SetAgent(next.Label); err == nil {
			break
		}
	}
	return err
}

func (c *chat) chooseTheme(name string) error {
	var items []dialog.Item
	for _, theme := range style.Themes {
		items = append(items, dialog.Item{Label: theme.Name, Detail: theme.Description})
	}
	if name = c.pick(name, "Theme", items, style.Current().Name); name == "" {
		return nil
	}
	if !style.Use(name) {
		return unknownTheme(name)
	}
	return c.save(config.Set(name, "theme"))
}

func unknownTheme(name string) error {
	return fault.New(fault.Usage, "unknown theme %q", name).Hint("/theme lists them")
}

// configure offers the settings that suit a menu, and the file for the rest.
func (c *chat) configure(string) error {
	saved, err := config.LoadFile(c.paths.File())
	if err != nil {
		c.report(err)
		return c.editConfig()
	}
	mouse := config.On(saved.Mouse, false)
	settings := []struct {
		key, value string
		change     func(key string) error
	}{
		{"active_model", saved.ActiveModel, func(string) error { return c.chooseModel("") }},
		{"thinking", saved.Thinking, func(string) error { return c.chooseThinking("") }},
		{"default_agent", saved.DefaultAgent, func(key string) error { return c.savePicked(key, c.agentItems(), saved.DefaultAgent) }},
		{"vision_model", saved.VisionModel, func(key string) error { return c.savePicked(key, c.modelItems(), saved.VisionModel) }},
		{"theme", saved.Theme, func(string) error { return c.chooseTheme("") }},
		{"mouse", fmt.Sprint(mouse), func(key string) error { c.console.SetMouse(!mouse); return c.save(config.Set(!mouse, key)) }},
		{"edit the file", c.short(c.paths.File()), func(string) error { return c.editConfig() }},
	}
	var items []dialog.Item
	for _, setting := range settings {
		items = append(items, dialog.Item{Label: setting.key, Detail: cmp.Or(setting.value, "not set")})
	}
	picked := c.pick("", "Settings", items, "")
	for _, setting := range settings {
		if setting.key == picked {
			return setting.change(picked)
		}
	}
	return nil
}

// savePicked saves only what is on the list, since nothing else checks the value before the next start.
func (c *chat) savePicked(key string, items []dialog.Item, current string) error {
	picked := c.pick("", key, items, current)
	if !slices.ContainsFunc(items, func(item dialog.Item) bool { return item.Label == picked }) {
		return nil
	}
	return c.save(config.Set(picked, key))
}

func (c *chat) editConfig() error {
	if err := os.MkdirAll(c.paths.Config, 0o700); err != nil {
		return err
	}
	if err := c.openEditor(c.paths.File()); err != nil {
		return err
	}
	if _, err := config.LoadFile(c.paths.File()); err != nil {
		return err
	}
	c.transcript.note("Changes take effect in the next conversation.")
	return nil
}
