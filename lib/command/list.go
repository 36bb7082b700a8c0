package command

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
)

const maxCell = 100

// IsTerminal reports whether a person is at the other end of file.
func IsTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// ListFlags choose the form of a listing.
func ListFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "json", Usage: "print NDJSON (the default in a pipe)", DisableDefaultText: true},
		&cli.BoolFlag{Name: "table", Usage: "print a table (the default on a terminal)", DisableDefaultText: true},
		&cli.StringFlag{Name: "get", Usage: "print only the gjson `PATH` of each record"},
	}
}

// WantsTable reports whether a command with ListFlags is printing for a person.
func WantsTable(c *cli.Context) bool {
	return !c.IsSet("get") && !c.Bool("json") && (c.Bool("table") || IsTerminal(os.Stdout))
}

// Column is one column of a table of T.
type Column[T any] struct {
	Title string
	Cell  func(T) string
}

// PrintList prints records on stdout in the form that ListFlags chose.
func PrintList[T any](c *cli.Context, records []T, columns []Column[T]) error {
	out := bufio.NewWriter(os.Stdout)
	if WantsTable(c) {
		WriteTable(out, records, columns)
		return out.Flush()
	}
	for _, record := range records {
		if err := WriteRecord(out, record, c.String("get")); err != nil {
			return err
		}
	}
	return out.Flush()
}

// WriteRecord writes a line of NDJSON or, given a gjson path, that part of it.
func WriteRecord[T any](out io.Writer, record T, path string) error {
	if path == "" {
		return event.NewEncoder(out).Encode(record)
	}
	var line bytes.Buffer
	if err := event.NewEncoder(&line).Encode(record); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, ForStdout(gjson.GetBytes(line.Bytes(), path).String()))
	return err
}

// ForStdout makes text safe if stdout is a terminal. A pipe gets it unchanged.
func ForStdout(text string) string {
	if IsTerminal(os.Stdout) {
		return plaintext.Safe(text)
	}
	return text
}

// WriteTable aligns records under their titles. It writes nothing for no records.
func WriteTable[T any](out io.Writer, records []T, columns []Column[T]) {
	if len(records) == 0 {
		return
	}
	rows, widths := make([][]string, len(records)+1), make([]int, len(columns))
	for r := range rows {
		for i, column := range columns {
			cell := column.Title
			if r > 0 {
				text := column.Cell(records[r-1])
				indent := len(text) - len(strings.TrimLeft(text, " ")) // trees are drawn with it
				cell = text[:indent] + plaintext.Line(text, maxCell)
			}
			rows[r], widths[i] = append(rows[r], cell), max(widths[i], uniseg.StringWidth(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)+2))
		}
		fmt.Fprintln(out, strings.TrimRight(line.String(), " "))
	}
}
