package command

import "agentutils/lib/plaintext"

// EscapeStdin keeps the bytes of piped text that are not UTF-8, and says so. A
// diff or a log may hold files in several encodings, so it is not refused.
func EscapeStdin(text string) string {
	text, strays := plaintext.Escape(text)
	if strays > 0 {
		Say(`stdin is not all UTF-8; the model gets each other byte (%d) as \xNN`, strays)
	}
	return text
}
