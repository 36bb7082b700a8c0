package mcp

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"pgregory.net/rapid"

	"agentutils/lib/config"
)

func TestManyToolsAreLoadedOnDemand(t *testing.T) {
	t.Parallel()
	f := start(t, entries{"big": unruly("many"), "small": unruly("")})
	specs := f.Instructions(t.Context())
	for _, tool := range f.Tools(t.Context(), nil) {
		spec, _ := json.Marshal(tool.ToolSpec)
		specs += string(spec)
	}
	if len(specs) > 3500 {
		t.Errorf("the tools take %d bytes", len(specs))
	}
	has(t, specs, "big_crash", "small_spawn", " more")
	has(t, f.call("mcp_search", `{"query":"big_manage_repository_setting_099"}`).Text, "_099: A long", `Arguments: {"`, "Handle with care.")
	has(t, f.call("mcp_search", `{"query":"repository settings"}`).Text, "95 more match", "_099")
	has(t, f.call("mcp_search", `{"query":"zebra"}`).Text, "No tool matches")
	if text := f.call("mcp_search", `{"query":"long process"}`).Text; !strings.HasPrefix(text, "big_pid") {
		t.Errorf("the rare word did not win: %.100s", text)
	}

	plan, err := f.tool("mcp_call").Prepare(json.RawMessage(`{"name":"small_pid","arguments":"{\"a\": 1}"}`))
	must(t, err)
	if call := plan.Action.Call; call.Name != "small_pid" || string(call.Arguments) != `{"a":1}` {
		t.Errorf("rules would see %+v", call)
	}
	has(t, f.failure("mcp_call", `{"name":"small_pid","arguments":[1]}`), "must be an object")
	has(t, f.failure("mcp_call", `{"name":"nothing"}`), "mcp_search")

	f.call("mcp_call", `{"name":"big_grow"}`)
	until(t, "the new tool can be called", func() bool { return f.failure("mcp_call", `{"name":"big_latecomer"}`) == "<nil>" })

	filtered := f.Tools(t.Context(), func(name string) bool { return name != "big_pid" })
	_, err = run(t.Context(), filtered[1], `{"name":"big_pid"}`)
	has(t, fmt.Sprint(err), "there is no tool")
	if few := f.Tools(t.Context(), func(name string) bool { return name == "big_pid" }); len(few) != 1 || few[0].Name != "big_pid" {
		t.Errorf("got %v", few)
	}
}

func TestNamesAreLegalAndDistinct(t *testing.T) {
	legal := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	part := rapid.OneOf(rapid.String(), rapid.StringMatching(`[aA1._-]{0,2}`), rapid.StringMatching(`x{60,70}`))
	rapid.Check(t, func(t *rapid.T) {
		taken, seen := map[string]bool{}, map[string]bool{}
		for range 20 {
			name := legalName(part.Draw(t, "server"), part.Draw(t, "tool"), taken)
			if !legal.MatchString(name) || seen[name] {
				t.Fatalf("got %q", name)
			}
			seen[name] = true
		}
	})
}

func TestAServerCannotTakeTheNameOfOurOwnTool(t *testing.T) {
	c := &connection{server: &server{name: "web"}}
	c.keep([]*sdk.Tool{{Name: "fetch"}})
	got := catalog([]*connection{c}, everyName)[0]
	has(t, got.Name+string(got.Schema), "web_fetch_", `{"properties":{},"type":"object"}`)
}

func TestResultsThatAModelCannotTakeAreNamed(t *testing.T) {
	output := outputOf(&sdk.CallToolResult{StructuredContent: map[string]any{"rows": 3}, Content: []sdk.Content{
		&sdk.TextContent{Text: "a summary"},
		&sdk.ImageContent{MIMEType: "image/png", Data: []byte("\x89PNG\r\n\x1a\ncut")},
		&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte{0, 1}},
	}})
	has(t, output.Text, "a summary", "an image is left out", "2 bytes of audio/wav", `{"rows":3}`)
	if len(output.Images) != 0 {
		t.Error("a damaged image was passed on")
	}
}

func BenchmarkNoServers(b *testing.B) {
	options := Options{Config: &config.Config{}, SettingDirs: []string{b.TempDir()}}
	for b.Loop() {
		servers := Start(b.Context(), options)
		servers.Tools(b.Context(), nil)
		servers.Close()
	}
}
