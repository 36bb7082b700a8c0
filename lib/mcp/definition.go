package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"agentutils/lib/config"
)

// definition is a server as config.toml or .mcp.json describes it.
type definition struct {
	config.MCPServer
	dir string // where it runs, if not in the workspace: beside its .mcp.json
	cwd string // where it runs instead, relative to dir
	sse bool   // speaks the HTTP transport that came before the streamable one
}

// definitions lays the project's .mcp.json files over the configuration. They
// cannot replace the administrator's servers, nor bring back a disabled one.
func (s *Servers) definitions() map[string]definition {
	cfg := s.options.Config
	all := map[string]definition{}
	for name, server := range cfg.MCPServers {
		all[name] = definition{MCPServer: server}
	}
	for _, dir := range s.options.SettingDirs {
		found, problems := readFile(filepath.Join(dir, config.MCPFile))
		for _, problem := range problems {
			s.report("%v", problem)
		}
		maps.DeleteFunc(found, func(name string, _ definition) bool {
			managed := false
			if cfg.Managed != nil {
				_, managed = cfg.Managed.MCPServers[name]
			}
			return managed || cfg.MCPServers[name].Disabled
		})
		maps.Copy(all, found)
	}
	return all
}

func readFile(path string) (map[string]definition, []error) {
	text, err := config.ReadMCPFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, []error{fmt.Errorf("%s: %w", path, err)}
	}
	return parseFile(path, text)
}

// parseFile ignores the keys that only other programs know.
func parseFile(path, text string) (found map[string]definition, problems []error) {
	text = string(pretty.Spec([]byte(text))) // blanks out comments and trailing commas
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	broken := func(offset int, format string, args ...any) {
		line := 1 + strings.Count(text[:min(offset, len(text))], "\n")
		problems = append(problems, fmt.Errorf("%s:%d: %s", path, line, fmt.Sprintf(format, args...)))
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		broken(max(0, int(bad.Offset)-1), "not JSON, so its servers are not started: %v", bad)
		return nil, problems
	}
	servers := config.MCPFileServers(text)
	if !servers.IsObject() {
		broken(servers.Index, `no servers: write {"mcpServers": {"NAME": {"command": "…"}}}`)
		return nil, problems
	}
	found = map[string]definition{}
	servers.ForEach(func(name, entry gjson.Result) bool {
		if d, err := parseEntry(entry); err != nil {
			broken(entry.Index, "MCP server %s is not started: %v", name.Str, err)
		} else {
			d.dir = filepath.Dir(path)
			found[name.Str] = d
		}
		return true
	})
	return found, problems
}

func parseEntry(entry gjson.Result) (definition, error) {
	text := func(key string) string { return strings.TrimSpace(entry.Get(key).Str) }
	kind := strings.ToLower(text("type"))
	d := definition{sse: kind == "sse", cwd: text("cwd"), MCPServer: config.MCPServer{
		Command: text("command"), URL: text("url"), Disabled: entry.Get("disabled").Bool(),
		Env: table(entry.Get("env")), Headers: table(entry.Get("headers")),
	}}
	for _, argument := range entry.Get("args").Array() {
		d.Args = append(d.Args, argument.String())
	}
	switch {
	case !slices.Contains([]string{"", "stdio", "local", "remote", "http", "streamable-http", "streamable_http", "streamablehttp", "sse"}, kind):
		return d, fmt.Errorf("the type %q is unknown; use stdio, http or sse", kind)
	case (d.Command == "") == (d.URL == "") && !d.Disabled:
		return d, errors.New("it needs either a command or a url, as a string")
	case entry.Get("args").Type != gjson.Null && !entry.Get("args").IsArray():
		return d, errors.New(`args must be a list, such as ["-y", "name"]`)
	case slices.ContainsFunc(gjson.GetMany(entry.Raw, "env", "headers"), func(r gjson.Result) bool { return r.Type != gjson.Null && !r.IsObject() }):
		return d, errors.New(`env and headers must be objects, such as {"NAME": "value"}`)
	}
	return d, nil
}

// table takes numbers and booleans as text, since people write "PORT": 8080.
func table(object gjson.Result) map[string]string {
	values := map[string]string{}
	for name, value := range object.Map() {
		values[name] = value.String()
	}
	return values
}

// expanded returns d with each ${NAME} and ${NAME:-default} filled in, and the
// values that must not appear in a message. A variable that env withholds,
// such as a provider's key, reaches a server only by being named here.
func (d definition) expanded(env []string) (_ definition, secrets []string, err error) {
	expand := func(rest string) string {
		var text strings.Builder
		for {
			before, inside, _ := strings.Cut(rest, "${")
			inside, after, closed := strings.Cut(inside, "}")
			if !closed {
				return text.String() + rest
			}
			name, fallback, optional := strings.Cut(strings.TrimPrefix(inside, "env:"), ":-")
			value, set := lookUp(env, name)
			if !set && !optional {
				err = fmt.Errorf("the variable %s is not set; set it, or write ${%[1]s:-default}", name)
			}
			if !filepath.IsAbs(value) {
				secrets = append(secrets, value)
			}
			text.WriteString(before + cmp.Or(value, fallback))
			rest = after
		}
	}
	d.Command, d.URL, d.cwd = expand(d.Command), expand(d.URL), expand(d.cwd)
	d.Args, d.Env, d.Headers = slices.Clone(d.Args), maps.Clone(d.Env), maps.Clone(d.Headers)
	for i, argument := range d.Args {
		d.Args[i] = expand(argument)
	}
	for _, values := range []map[string]string{d.Env, d.Headers} {
		for name, value := range values {
			values[name] = expand(value)
		}
	}
	return d, slices.AppendSeq(secrets, maps.Values(d.Headers)), err
}

func lookUp(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return os.LookupEnv(name)
}
