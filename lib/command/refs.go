package command

import (
	"bufio"
	"cmp"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/fault"
	"agentutils/lib/plaintext"
)

// MaxLineBytes limits one line of NDJSON input.
const MaxLineBytes = 16 << 20

// SessionRefs returns the sessions that args name, each once. An argument "-"
// stands for the ids, or the NDJSON records of any of our commands, on stdin.
func SessionRefs(args []string) ([]string, error) {
	var refs []string
	seen := map[string]bool{"": true}
	add := func(ref string) {
		if !seen[ref] {
			refs, seen[ref] = append(refs, ref), true
		}
	}
	for _, arg := range args {
		if arg != "-" {
			add(arg)
			continue
		}
		lines := bufio.NewScanner(plaintext.NewReader(os.Stdin))
		lines.Buffer(nil, MaxLineBytes)
		for number := 1; lines.Scan(); number++ {
			ref := strings.TrimSpace(lines.Text())
			if strings.HasPrefix(ref, "{") {
				fields := gjson.GetMany(ref, "session", "to", "id")
				if ref = cmp.Or(fields[0].Str, fields[1].Str, fields[2].Str); ref == "" {
					return nil, fault.New(fault.Usage, "line %d of stdin names no session", number).
						Hint(`give one id per line, or records with "id" or "session"`)
				}
			}
			add(strings.Trim(ref, `"`))
		}
		if err := lines.Err(); err != nil {
			return nil, fault.New(fault.Usage, "reading sessions from stdin: %w", err).Hint("give one id or record per line")
		}
	}
	return refs, nil
}
