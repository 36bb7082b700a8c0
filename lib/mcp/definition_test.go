package mcp

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"agentutils/lib/config"
)

// writeFile returns a new folder with that .mcp.json.
func writeFile(t *testing.T, content string) string {
	dir := t.TempDir()
	must(t, os.WriteFile(dir+"/.mcp.json", []byte(content), 0o644))
	return dir
}

func TestFilesWrittenForOtherAgents(t *testing.T) {
	const content = `{
  // a comment
  "mcpServers": {
    "local": {"type": "stdio", "command": "${BIN:-npx}", "args": ["-y", 5, "$KEPT", "${A}${env:A}", "${open"], "env": {"PORT": 80, "E": "${EMPTY:-d}"}, "autoApprove": []},
    "remote": {"type": "http", "url": "https://${A}/mcp", "headers": {"Key": "${A}"}},
  }
}`
	for _, saved := range []string{content, "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n")} {
		found, problems := readFile(writeFile(t, saved) + "/.mcp.json")
		if problems != nil {
			t.Fatal(problems)
		}
		for name, want := range map[string]string{"local": "{npx [-y 5 $KEPT aa ${open] map[E:d PORT:80]", "remote": "https://a/mcp map[Key:a]"} {
			d, _, err := found[name].expanded([]string{"A=a", "EMPTY=", "BIN="})
			must(t, err)
			has(t, fmt.Sprint(d.MCPServer), want)
		}
	}
}

func TestBrokenFilesAreNamedWithTheirLine(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"mcpServers\": {\n\"a\" 1}}":                                    "f:3: not JSON",
		`{"mcp_servers": {}}`:                                                "f:1: no servers",
		"{\"mcpServers\": {\n\n\"a\": {}}}":                                  "f:3: MCP server a is not started: it needs either",
		"{\"mcpServers\": {\n\"a\": {\"type\": \"ws\", \"url\": \"u\"}}}":    `f:2: MCP server a is not started: the type "ws"`,
		`{"mcpServers": {"a": {"command": "c", "args": "-y"}}}`:              "args must be a list",
		`{"mcpServers": {"a": {"command": "c", "env": ["A=1"]}, "b": null}}`: "must be objects",
	} {
		found, problems := parseFile("f", content)
		has(t, fmt.Sprint(problems), want)
		if len(found) != 0 {
			t.Errorf("%s gave %v", content, found)
		}
	}
	if found, problems := parseFile("f", `{"mcpServers": {"bad": 1, "good": {"command": "c"}}}`); len(found) != 1 || len(problems) != 1 {
		t.Errorf("got %v, %v", found, problems)
	}
}

func TestPrecedence(t *testing.T) {
	dir := writeFile(t, `{"mcpServers": {"user": {"command": "project"}, "managed": {"command": "project"}, "off": {"command": "project"}}}`)
	all := (&Servers{options: Options{SettingDirs: []string{dir}, Config: &config.Config{
		MCPServers: entries{"user": {Command: "user"}, "managed": {Command: "managed"}, "off": {Disabled: true}},
		Managed:    &config.Config{MCPServers: entries{"managed": {}}},
	}}}).definitions()
	if all["user"].Command != "project" || all["user"].dir != dir || all["managed"].Command != "managed" || !all["off"].Disabled {
		t.Errorf("got %+v", all)
	}
}

func TestAServerRunsInItsCwd(t *testing.T) {
	entry := func(cwd string) string { return `{"command": "sh", "args": ["-c", "pwd >&2"], "cwd": "` + cwd + `"}` }
	dir := writeFile(t, `{"a": `+entry("${UNSET:-server}")+`, "b": `+entry("/usr")+`, "c": `+entry("missing")+`}`)
	must(t, os.Mkdir(dir+"/server", 0o755))
	f := start(t, nil, dir)
	f.Tools(t.Context(), nil)
	for i, want := range []string{"/server", "/usr", "/missing"} {
		has(t, f.Status()[i].Error, want)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(`{"mcpServers": {"a": {"command": "${A:-b}", "args": ["${"], /* c */ "env": {"A": 1}},}}`)
	f.Fuzz(func(t *testing.T, content string) {
		found, _ := parseFile("f", content)
		for _, d := range found {
			if !d.Disabled && (d.Command == "") == (d.URL == "") {
				t.Errorf("accepted %+v", d)
			}
			_, _, _ = d.expanded(nil)
		}
	})
}

func TestServersMayBeListedAtTheTop(t *testing.T) {
	for _, entry := range []string{`{"command": "serve"}`, `{"url": "https://docs.example"}`} {
		found, problems := parseFile("f", "\n{\"docs\": "+entry+",\n\"bad\": {}}")
		if len(found) != 1 || len(problems) != 1 || !strings.HasPrefix(problems[0].Error(), "f:3:") {
			t.Errorf("%s gave %v, %v", entry, found, problems)
		}
	}
}
