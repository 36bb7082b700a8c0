package transcript

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/store"
)

// Markdown writes the conversation as it stands, without what rewinds set aside.
func Markdown(w io.Writer, session store.Session, log event.Log) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "# %s\n\n", inline(session.Label()))
	for _, fact := range [][2]string{
		{"Session", session.ID}, {"Folder", session.Workspace}, {"Model", session.Model}, {"Started", clock(session.CreatedAt)},
	} {
		if fact[1] != "" {
			fmt.Fprintf(out, "- %s: %s\n", fact[0], inline(fact[1]))
		}
	}
	for _, e := range log.Active() {
		if e.Type == event.TypeMessage {
			markdownMessage(out, e.Message)
		} else if text := remark(e); text != "" {
			fmt.Fprintf(out, "\n> %s\n", inline(text))
		}
	}
	return out.Flush()
}

func markdownMessage(out io.Writer, m *event.Message) {
	switch {
	case m.Role == event.Tool:
		label := "Result of"
		if m.IsError {
			label = "Error from"
		}
		fmt.Fprintf(out, "\n**%s %s**\n\n%s", label, inline(m.ToolName), fenced("", m.Content))
		if m.Diff != "" {
			fmt.Fprintf(out, "\n%s", fenced("diff", m.Diff))
		}
	case m.Role == event.User && m.Origin != event.FromUser:
		fmt.Fprintf(out, "\n## %s\n\n%s", speaker(m), fenced("", m.Content))
	default:
		fmt.Fprintf(out, "\n## %s\n", speaker(m))
		if m.Shown() != "" {
			fmt.Fprintf(out, "\n%s", closeFence(m.Shown()))
		}
		if m.Shown() != m.Content {
			fmt.Fprintf(out, "\n**As sent**\n\n%s", fenced("", strings.TrimLeft(m.Content, "\n")))
		}
	}
	for _, image := range m.Images {
		fmt.Fprintf(out, "\n(Image: %s)\n", inline(cmp.Or(image.Path, image.MediaType)))
	}
	for _, call := range m.ToolCalls {
		fmt.Fprintf(out, "\n**Call of %s**\n\n%s", inline(call.Name), fenced("json", cmp.Or(call.Malformed, string(call.Arguments))))
	}
}

// inline makes text one line that Markdown shows as it is.
func inline(text string) string {
	var escaped strings.Builder
	for _, r := range plaintext.Line(text, 1000) {
		if strings.ContainsRune("\\`*_[]<>#&~", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}

// fenced makes a code block that nothing in text can end.
func fenced(language, text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + endLine(text) + fence + "\n"
}

// closeFence ends a code block that text leaves open, as an interrupted answer
// may, so that it does not swallow the messages after it.
func closeFence(text string) string {
	var open, indent string
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		if !strings.HasPrefix(trimmed, "```") && !strings.HasPrefix(trimmed, "~~~") {
			continue
		}
		info := strings.TrimLeft(trimmed, trimmed[:1])
		fence := strings.TrimSuffix(trimmed, info)
		if open == "" && !(fence[0] == '`' && strings.Contains(info, "`")) {
			open, indent = fence, line[:strings.Index(line, fence)]
		} else if info == "" && strings.HasPrefix(fence, open) {
			open = ""
		}
	}
	if open == "" {
		return endLine(text)
	}
	return endLine(text) + indent + open + "\n"
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}
