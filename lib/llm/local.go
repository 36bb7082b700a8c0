package llm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentutils/lib/catalog"
	"agentutils/lib/config"
	"agentutils/lib/fault"
)

const (
	ollama   = "ollama"
	llamaCpp = "llamacpp"

	// switchedOff, in a local server's variable, stops the search for it.
	switchedOff = "off"

	probeTime = 5 * time.Second
	loadTime  = 10 * time.Minute

	ollamaDefaultWindow = 4096
)

var errNoServer = errors.New("no server")

// discover looks for a local server. If the user has said where either one is, it looks nowhere else.
func discover(ctx context.Context, cfg *config.Config) (Model, error) {
	candidates := slices.DeleteFunc(slices.Clone(localServers), func(b Builtin) bool {
		return urlFromEnvironment(b.Name) == "" && cfg.Providers[b.Name].BaseURL == ""
	})
	if len(candidates) == 0 {
		candidates = localServers
	}
	var firstProblem error
	for _, candidate := range candidates {
		if urlFromEnvironment(candidate.Name) == switchedOff {
			continue
		}
		s, err := newService(cfg, candidate.Name)
		if err != nil {
			return Model{}, err
		}
		model, err := s.open(ctx, cfg, config.Model{})
		if err == nil || ctx.Err() != nil {
			return model, err
		}
		if !errors.Is(err, errNoServer) {
			firstProblem = cmp.Or(firstProblem, err)
		}
	}
	return Model{}, cmp.Or(firstProblem, noModel(cfg))
}

func noModel(cfg *config.Config) error {
	if len(cfg.Models) > 0 || len(cfg.Providers) > 0 {
		return fault.New(fault.Usage, "%w", ErrNoModel).Hint("pass --model, or set active_model to an alias or provider/name in %s", cfg.Paths.File())
	}
	return fault.New(fault.Usage, "%w", ErrNoModel).Hint("export one of %s; or start Ollama or llama-server; or set active_model in %s",
		strings.Join(KeyVariables(cfg), ", "), cfg.Paths.File())
}

// inspect asks a local server about a model, or with no name, for its best one.
func (s *service) inspect(ctx context.Context, name string) (catalog.Model, error) {
	inspect, start := s.inspectLlamaCpp, "llama-server"
	if s.name == ollama {
		inspect, start = s.inspectOllama, "ollama serve"
	}
	facts, err := inspect(ctx, name)
	switch {
	case ctx.Err() != nil:
		return facts, context.Cause(ctx)
	case !errors.Is(err, errNoServer):
		return facts, err
	case name != "": // it may be starting, or behind a proxy; the first request will tell
		return catalog.Model{Images: true, Reasons: true, Price: &catalog.Price{}}, nil
	}
	return facts, fault.New(fault.Failure, "%w for %s answers at %s", errNoServer, s.name, s.base.Host).
		Hint("start it with %s, or set %s", start, urlVariable(s.name))
}

func (s *service) inspectLlamaCpp(ctx context.Context, name string) (catalog.Model, error) {
	props, status := s.ask(ctx, probeTime, "/props", "")
	if status == http.StatusServiceUnavailable && props.Get("error.message").Str == "Loading model" {
		slog.Warn("waiting for llama-server to load its model")
		for end := time.Now().Add(loadTime); status == http.StatusServiceUnavailable && time.Now().Before(end) && sleep(ctx, 250*time.Millisecond) == nil; {
			props, status = s.ask(ctx, probeTime, "/props", "")
		}
	}
	window := props.Get("default_generation_settings.n_ctx")
	if !window.Exists() { // much else listens on that port
		return catalog.Model{}, errNoServer
	}
	return catalog.Model{
		Name:          cmp.Or(name, path.Base(cmp.Or(props.Get("model_alias").Str, props.Get("model_path").Str, "default"))),
		ContextWindow: int(window.Int()), Images: props.Get("modalities.vision").Bool(), Reasons: true, Price: &catalog.Price{},
	}, nil
}

func (s *service) inspectOllama(ctx context.Context, name string) (catalog.Model, error) {
	running, _ := s.ask(ctx, probeTime, "/api/ps", "")
	if !running.Get("models").Exists() {
		return catalog.Model{}, errNoServer
	}
	candidates := []string{name}
	if name == "" {
		installed, _ := s.ask(ctx, probeTime, "/api/tags", "")
		candidates = stringsOf(running.Get("models.#.name"), installed.Get("models.#.name"))
	}
	for _, candidate := range candidates {
		shown, status := s.ask(ctx, probeTime, "/api/show", candidate)
		can, remote := stringsOf(shown.Get("capabilities")), shown.Get("remote_host").Str != ""
		if status == http.StatusNotFound && name != "" {
			return catalog.Model{}, fault.New(fault.Usage, "ollama has no model %q", name).Hint("fetch it with ollama pull, or see ollama list")
		}
		if name == "" && (remote || !slices.Contains(can, "tools")) { // nothing leaves the machine unasked
			continue
		}
		facts := catalog.Model{Name: candidate, Images: slices.Contains(can, "vision"), Reasons: slices.Contains(can, "thinking")}
		if remote {
			facts.ContextWindow = int(shown.Get(`model_info.*\.context_length`).Int())
		} else {
			facts.ContextWindow, facts.Price = s.ollamaWindow(ctx, candidate, shown), &catalog.Price{}
		}
		return facts, nil
	}
	return catalog.Model{}, fault.New(fault.Usage, "%w: ollama has none that can call tools", ErrNoModel).Hint("fetch one, for example with ollama pull qwen3")
}

// ollamaWindow finds the window that requests really get, which is often far
// below the model's own. Ollama settles it only when it loads the model.
func (s *service) ollamaWindow(ctx context.Context, name string, shown gjson.Result) int {
	slow := time.AfterFunc(3*time.Second, func() { slog.Warn("waiting for ollama to load " + name) })
	defer slow.Stop()
	s.ask(ctx, loadTime, "/api/generate", name) // without a prompt, this only loads it
	running, _ := s.ask(ctx, probeTime, "/api/ps", "")
	for _, model := range running.Get("models").Array() {
		loaded, window := model.Get("name").Str, int(model.Get("context_length").Int())
		if (loaded == name || loaded == name+":latest") && window > 0 {
			return window
		}
	}
	parameters := strings.Fields(shown.Get("parameters").Str)
	if at := slices.Index(parameters, "num_ctx"); at >= 0 && at+1 < len(parameters) {
		if window, err := strconv.Atoi(parameters[at+1]); err == nil {
			return window
		}
	}
	return ollamaDefaultWindow
}

// ask calls a local server's own API: a GET, or a POST that names a model. The status is 0 if nothing answered.
func (s *service) ask(ctx context.Context, limit time.Duration, route, model string) (answer gjson.Result, status int) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	target := *s.base
	target.Path = strings.TrimSuffix(strings.TrimSuffix(target.Path, "/"), "/v1") + route
	method, body := http.MethodGet, []byte(nil)
	if model != "" {
		method, body = http.MethodPost, fmt.Appendf(nil, `{"model":%s}`, marshal(model))
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return answer, 0
	}
	key, _ := s.key.get()
	request.Header = s.header(key, "")
	response, err := httpClient().Do(request)
	if err != nil {
		return answer, 0
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	return gjson.ParseBytes(data), response.StatusCode
}

func stringsOf(lists ...gjson.Result) []string {
	var all []string
	for _, list := range lists {
		for _, item := range list.Array() {
			all = append(all, item.Str)
		}
	}
	return all
}
