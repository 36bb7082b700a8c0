// Package llm talks to model services: it finds the model that the user means,
// speaks four streaming wire formats, and retries what can recover.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"agentutils/lib/catalog"
	"agentutils/lib/config"
	"agentutils/lib/event"
	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// Errors that callers act on. Find them with errors.Is.
var (
	ErrNoModel      = errors.New("no model is set up")
	ErrKeyRefused   = errors.New("refused the key")
	ErrRejected     = errors.New("refused the request") // for no reason that is known
	ErrOverflow     = errors.New("the conversation is too long for the model")
	ErrImageRefused = errors.New("the model refused an image")
)

// Model is a model that is ready to be asked. Copies share their key, their
// connections, and the pause that a rate limit causes.
type Model struct {
	Ref            string // provider/name
	Alias          string // its name under [models], if it was chosen by that
	Provider, Name string
	Thinking       string // one of config.ThinkingLevels, or "" to leave it to the model
	Team           string // goes in the provider's organisation header
	ContextWindow  int    // 0 if unknown
	MaxOutput      int    // 0 leaves it to the server
	Images         bool

	service     *service
	price       *catalog.Price
	temperature *float64
	listed      bool     // in the catalog
	reasons     bool     // true unless it is known not to
	efforts     []string // the provider's words for thinking levels, if known
}

// Selector returns the name that Resolve takes to give this model again, with an alias's settings.
func (m Model) Selector() string { return cmp.Or(m.Alias, m.Ref) }

// Resolve finds a model by alias, by provider/name, or by provider alone. With
// no name it takes active_model, else a provider that has a key, else a local server.
func Resolve(ctx context.Context, cfg *config.Config, name string) (Model, error) {
	name = cmp.Or(strings.TrimSpace(name), strings.TrimSpace(cfg.ActiveModel), defaultName(cfg))
	if name == "" {
		return discover(ctx, cfg)
	}
	entry, isAlias := cfg.Models[name]
	if !isAlias {
		var named bool
		entry.Provider, entry.Name, named = strings.Cut(name, "/")
		if !named && builtinNamed(name).Name == "" || named && entry.Name == "" {
			return Model{}, blameName(cfg, name, unknownModel(cfg, name))
		}
		entry.Name = cmp.Or(entry.Name, builtinNamed(name).DefaultModel)
	}
	if !slices.Contains(providerNames(cfg), entry.Provider) {
		return Model{}, blameName(cfg, name, unknownProvider(cfg, entry.Provider))
	}
	s, err := newService(cfg, entry.Provider)
	if err != nil {
		return Model{}, err
	}
	model, err := s.open(ctx, cfg, entry)
	if isAlias {
		model.Alias = name
	}
	return model, err
}

func defaultName(cfg *config.Config) string {
	if len(cfg.Models) == 1 {
		return slices.Collect(maps.Keys(cfg.Models))[0]
	}
	for _, builtin := range hosted {
		if hasKey(settingsOf(cfg, builtin.Name)) {
			return builtin.Name + "/" + builtin.DefaultModel
		}
	}
	return ""
}

// blameName says where a model's bad name is set, unless a flag gave it.
func blameName(cfg *config.Config, name string, err error) error {
	if _, isAlias := cfg.Models[name]; isAlias {
		return cfg.Blame(err, "models", name, "provider")
	}
	switch name {
	case os.Getenv(config.ModelVariable):
		return fmt.Errorf("%s: %w", config.ModelVariable, err)
	case cfg.ActiveModel:
		return cfg.Blame(err, "active_model")
	case cfg.VisionModel:
		return cfg.Blame(err, "vision_model")
	case cfg.JudgeModel:
		return cfg.Blame(err, "judge_model")
	}
	return err
}

func unknownProvider(cfg *config.Config, name string) error {
	known := providerNames(cfg)
	return fault.New(fault.Usage, "unknown provider %q", plaintext.Line(name, 80)).
		Hint("%suse one of %s, or add it under [providers] in %s", didYouMean(name, known), strings.Join(known, ", "), cfg.Paths.File())
}

func unknownModel(cfg *config.Config, name string) error {
	suggestion := didYouMean(name, slices.Sorted(maps.Keys(cfg.Models)))
	for _, builtin := range hosted {
		if _, found := catalog.Find(builtin.Name, name); found {
			suggestion = cmp.Or(suggestion, "did you mean "+builtin.Name+"/"+name+"? otherwise ")
		}
	}
	return fault.New(fault.Usage, "unknown model %q", plaintext.Line(name, 80)).
		Hint("%swrite provider/name, such as %s/%s, or an alias from [models] in %s", suggestion, hosted[0].Name, hosted[0].DefaultModel, cfg.Paths.File())
}

// open gets the key, and asks a local server what it runs.
func (s *service) open(ctx context.Context, cfg *config.Config, entry config.Model) (Model, error) {
	if err := s.loadKey(ctx); err != nil {
		return Model{}, err
	}
	facts := s.facts(entry.Name)
	if s.runsModelsLocally() {
		var err error
		if facts, err = s.inspect(ctx, entry.Name); err != nil {
			return Model{}, err
		}
		if facts.ContextWindow > 0 { // no setting makes the server's window larger
			entry.ContextWindow = min(entry.ContextWindow, facts.ContextWindow)
		}
	}
	entry.Name, entry.Thinking = cmp.Or(entry.Name, facts.Name), cmp.Or(entry.Thinking, cfg.Thinking)
	return s.model(entry, facts), nil
}

// facts looks a model up in the catalog.
func (s *service) facts(name string) catalog.Model {
	if facts, found := catalog.Find(s.vendor.Name, name); found {
		return facts
	}
	// A gateway that speaks a vendor's format has that vendor's models, at prices of its own.
	if facts, found := catalog.Find(builtinWhere(func(b Builtin) bool { return b.api == s.API }).Name, name); found && s.API != "chat" {
		facts.Price = nil
		return facts
	}
	return catalog.Model{Images: true, Reasons: true}
}

// outputCap bounds a reply by default, because providers count the allowance against windows and rate limits.
const outputCap = 64000

func (s *service) model(entry config.Model, facts catalog.Model) Model {
	window := cmp.Or(entry.ContextWindow, facts.ContextWindow)
	return Model{
		Ref: s.name + "/" + entry.Name, Provider: s.name, Name: entry.Name, Thinking: entry.Thinking,
		ContextWindow: window, MaxOutput: cmp.Or(entry.MaxOutput, min(facts.MaxOutput, window/6, outputCap)),
		Images:  config.On(entry.Images, facts.Images),
		service: s, price: priceOf(entry, facts.Price), temperature: entry.Temperature,
		listed: facts.Provider != "", reasons: facts.Reasons, efforts: facts.Efforts,
	}
}

// priceOf lays an alias's prices over the listed ones. Cached tokens cost as much as others unless a price says otherwise.
func priceOf(entry config.Model, listed *catalog.Price) *catalog.Price {
	input, output, read, write := entry.InputPrice, entry.OutputPrice, entry.CacheReadPrice, entry.CacheWritePrice
	if listed != nil {
		input, output = cmp.Or(input, &listed.Input), cmp.Or(output, &listed.Output)
		read, write = cmp.Or(read, entry.InputPrice, &listed.CacheRead), cmp.Or(write, entry.InputPrice, &listed.CacheWrite)
	}
	if input == nil || output == nil {
		return nil
	}
	return &catalog.Price{Input: *input, Output: *output, CacheRead: *cmp.Or(read, input), CacheWrite: *cmp.Or(write, input)}
}

// Cost returns the price of some tokens in dollars, or nil if it is unknown.
func (m Model) Cost(usage event.Usage) *float64 {
	if m.price == nil {
		return nil
	}
	fresh := max(0, usage.Input-usage.CacheRead-usage.CacheWrite)
	return new((float64(fresh)*m.price.Input + float64(usage.Output)*m.price.Output +
		float64(usage.CacheRead)*m.price.CacheRead + float64(usage.CacheWrite)*m.price.CacheWrite) / 1e6)
}

// Key returns the key in use, or "".
func (m Model) Key() string {
	key, _ := m.service.key.get()
	return key
}

// Small returns the provider's small, cheap model, or m if none is known to be there.
func (m Model) Small() Model {
	s := m.service
	if !s.official() {
		return m
	}
	small := s.model(config.Model{Name: s.vendor.smallModel, Thinking: "off"}, s.facts(s.vendor.smallModel))
	small.Team = m.Team
	return small
}

// Choices lists the aliases, then the catalog's models of providers that have a
// key. They are for showing: Resolve a choice's Selector to use it.
func Choices(cfg *config.Config) []Model {
	var choices []Model
	for _, alias := range slices.Sorted(maps.Keys(cfg.Models)) {
		entry := cfg.Models[alias]
		if s, err := newService(cfg, entry.Provider); err == nil {
			model := s.model(entry, s.facts(entry.Name))
			model.Alias = alias
			choices = append(choices, model)
		}
	}
	for _, builtin := range hosted {
		if s, err := newService(cfg, builtin.Name); err == nil && hasKey(s.Provider) {
			for _, facts := range catalog.Models(builtin.Name) {
				choices = append(choices, s.model(config.Model{Name: facts.Name}, facts))
			}
		}
	}
	return choices
}

// effort returns the provider's word that is nearest to the thinking level.
func (m Model) effort() string {
	if len(m.efforts) == 0 {
		return strings.NewReplacer("off", "none", "max", "high").Replace(m.Thinking)
	}
	if m.Thinking == "off" && m.efforts[0] == "none" {
		return "none"
	}
	for _, level := range config.ThinkingLevels[max(0, slices.Index(config.ThinkingLevels, m.Thinking)):] {
		if slices.Contains(m.efforts, level) {
			return level
		}
	}
	return m.efforts[len(m.efforts)-1]
}

// thinkingBudget is the thinking level in tokens, for models that take no word.
func (m Model) thinkingBudget() int {
	return map[string]int{"low": 2048, "medium": 8192, "high": 16384, "max": 24576}[m.Thinking]
}
