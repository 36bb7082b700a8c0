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
		if at := strings.Index(table, "\n"+provider+"\t"+name+ending); at >= 0 {
			row, _, _ := strings.Cut(table[at+1:], "\n")
			return parse(row), true
		}
	}
	return Model{}, false
}

// Models lists a provider's models.
func Models(provider string) []Model {
	var models []Model
	for row := range strings.SplitSeq(table, "\n") {
		if strings.HasPrefix(row, provider+"\t") {
			models = append(models, parse(row))
		}
	}
	return models
}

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
