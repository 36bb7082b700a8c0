// Package catalog knows the prices and limits of the built-in providers' models.
package catalog

import (
	_ "embed"
	"strconv"
	"strings"
)

//go:generate go run ../../scripts/catalog models.tsv

// table has a comment line, then a row for each model. It is searched as text, so it costs nothing to load.
//
//go:embed models.tsv
var table string

// amendments has the same form and overrides table, whose source lags behind the providers.
//
//go:embed amendments.tsv
var amendments string

// Model is what is known about one model.
type Model struct {
	Provider, Name           string
	ContextWindow, MaxOutput int
	Price                    *Price // nil if unknown
	Images, Reasons          bool
	Efforts                  []string // the provider's words for how hard it thinks, weakest first
}

// Price is in dollars per million tokens.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

// Find looks a model up. A name without a date also finds its dated release.
func Find(provider, name string) (Model, bool) {
	for _, ending := range []string{"\t", "-20"} {
		for _, rows := range []string{amendments, table} {
			if at := strings.Index(rows, "\n"+provider+"\t"+name+ending); at >= 0 {
				if row, _, _ := strings.Cut(rows[at+1:], "\n"); !isRetired(row) {
					return parse(row), true
				}
			}
		}
	}
	return Model{}, false
}

// Models lists the models that a provider still offers.
func Models(provider string) []Model {
	var models []Model
	seen := map[string]bool{}
	for row := range strings.SplitSeq(amendments+table, "\n") {
		if rest, found := strings.CutPrefix(row, provider+"\t"); found {
			name, _, _ := strings.Cut(rest, "\t")
			if !seen[name] && !isRetired(row) {
				models = append(models, parse(row))
			}
			seen[name] = true
		}
	}
	return models
}

// isRetired tells a row that only keeps a model out of lists. Find still knows that model, since a gateway may have it.
func isRetired(row string) bool { return strings.Count(row, "\t") == 1 }

func parse(row string) Model {
	fields := strings.Split(row, "\t")
	number := func(column int) float64 {
		value, _ := strconv.ParseFloat(fields[column], 64) // the generator wrote it
		return value
	}
	model := Model{
		Provider: fields[0], Name: fields[1], ContextWindow: int(number(2)), MaxOutput: int(number(3)),
		Images: fields[8] == "true", Reasons: fields[9] == "true",
	}
	if fields[4] != "-" {
		model.Price = &Price{number(4), number(5), number(6), number(7)}
	}
	if fields[10] != "-" {
		model.Efforts = strings.Split(fields[10], ",")
	}
	return model
}
