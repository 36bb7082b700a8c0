package markdown

import (
	"slices"
	"strings"

	"agentutils/lib/tui/style"
)

const (
	columnGap = "  "
	minColumn = 10 // a table that would need narrower columns is shown as a list
)

// continuesTable reports whether text is the next row. The second must be the rule under the titles.
func (b *blocks) continuesTable(text string) bool {
	if len(b.table) == 1 {
		return strings.Contains(text, "|") && strings.Trim(text, "|-: ") == ""
	}
	return len(b.table) > 1 && strings.Contains(text, "|")
}

func (b *blocks) endTable(width int) []string {
	rows := b.table
	b.table = nil
	switch len(rows) {
	case 0:
		return nil
	case 1:
		return b.emit(prose(rows[0], width, style.Plain, 0)...)
	}
	return b.emit(parseTable(rows).paint(width)...)
}

type cell = []style.Span

type table struct {
	rows   [][]cell // the first holds the titles
	rule   []string
	widths []int
}

func parseTable(lines []string) table {
	t := table{rule: splitRow(lines[1])}
	base := style.Bold
	for _, line := range slices.Concat(lines[:1], lines[2:]) {
		var row []cell
		for i, text := range splitRow(line) {
			row = append(row, inline(strings.ReplaceAll(text, "<br>", " "), base))
			if i == len(t.widths) {
				t.widths = append(t.widths, 1)
			}
			t.widths[i] = max(t.widths[i], style.Width(style.Join(row[i])))
		}
		t.rows, base = append(t.rows, row), style.Plain
	}
	return t
}

func splitRow(line string) []string {
	const escapedBar = "\x00" // cleaned text has none
	line = strings.ReplaceAll(strings.TrimSpace(line), `\|`, escapedBar)
	pieces := strings.Split(line, "`")
	for i := 1; i < len(pieces) && len(pieces)%2 == 1; i += 2 { // models seldom escape the bar in `string | null`
		pieces[i] = strings.ReplaceAll(pieces[i], "|", escapedBar)
	}
	line = strings.Join(pieces, "`")
	cells := strings.Split(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|")
	for i, text := range cells {
		cells[i] = strings.ReplaceAll(strings.TrimSpace(text), escapedBar, "|")
	}
	return cells
}

func (t table) paint(width int) []string {
	if !t.narrowTo(width - len(columnGap)*(len(t.widths)-1)) {
		return t.asList(width)
	}
	var rule []string
	for _, size := range t.widths {
		rule = append(rule, strings.Repeat("─", size))
	}
	lines := append(t.paintRow(t.rows[0]), style.Dim.Paint(strings.Join(rule, columnGap)))
	for _, row := range t.rows[1:] {
		lines = append(lines, t.paintRow(row)...)
	}
	return lines
}

// narrowTo caps the widest columns until all fit, and reports whether they do.
func (t table) narrowTo(room int) bool {
	for limit := room; limit >= min(minColumn, room) && limit > 1; limit-- {
		total := 0
		for i := range t.widths {
			t.widths[i] = min(t.widths[i], limit)
			total += t.widths[i]
		}
		if total <= room {
			return true
		}
	}
	return false
}

func (t table) paintRow(row []cell) (lines []string) {
	wrapped, height := make([][]string, len(row)), 0
	for i, spans := range row {
		wrapped[i] = style.Wrap(spans, t.widths[i])
		height = max(height, len(wrapped[i]))
	}
	for y := range height {
		parts := make([]string, len(row))
		for i := range row {
			if y < len(wrapped[i]) {
				parts[i] = t.indent(i, wrapped[i][y]) + wrapped[i][y]
			}
			parts[i] = style.Pad(parts[i], t.widths[i])
		}
		lines = append(lines, strings.TrimRight(strings.Join(parts, columnGap), " "))
	}
	return lines
}

// indent returns the spaces that align text as the column's rule says.
func (t table) indent(column int, text string) string {
	if column >= len(t.rule) || !strings.HasSuffix(t.rule[column], ":") {
		return ""
	}
	spare := max(0, t.widths[column]-style.Width(text))
	if strings.HasPrefix(t.rule[column], ":") {
		spare /= 2
	}
	return strings.Repeat(" ", spare)
}

func (t table) asList(width int) (lines []string) {
	titles, rows := t.rows[0], t.rows[1:]
	if len(rows) == 0 {
		titles, rows = nil, t.rows
	}
	for r, row := range rows {
		if r > 0 {
			lines = append(lines, "")
		}
		for i, spans := range row {
			if i < len(titles) {
				spans = slices.Concat(titles[i], cell{{Text: ": "}}, spans)
			}
			lines = append(lines, style.Hang("", "  ", style.Wrap(spans, width-2))...)
		}
	}
	return lines
}
