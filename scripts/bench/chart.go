package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

const (
	panelWidth  = 430
	labelWidth  = 100
	longestBar  = 235
	barSpacing  = 19
	panelMargin = 46
	chartMargin = 16
)

// chart draws one panel of bars, on a linear scale, for each row that has a unit.
// It paints its own background, so that it reads the same on a light and a dark page.
func (c comparison) chart() string {
	drawn := slices.DeleteFunc(slices.Clone(c.rows), func(r row) bool { return r.unit == "" })
	panelHeight := len(c.entrants)*barSpacing + panelMargin
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="Helvetica, Arial, sans-serif" font-size="12">
<title>Overhead of coding agents. Shorter is better.</title>
<rect width="%[1]d" height="%[2]d" rx="8" fill="#f6f8fa"/>
`, 2*panelWidth+chartMargin, (len(drawn)+1)/2*panelHeight+chartMargin)
	for i, r := range drawn {
		c.panel(&svg, r, chartMargin+i%2*panelWidth, 2*chartMargin+i/2*panelHeight)
	}
	return svg.String() + "</svg>\n"
}

func (c comparison) panel(svg *strings.Builder, r row, x, y int) {
	const ink, oursColour, peerColour = "#1f2328", "#0969da", "#8c959f"
	label := func(x, y int, colour, weight, text string) {
		fmt.Fprintf(svg, `<text x="%d" y="%d" fill="%s" font-weight="%s">%s</text>`+"\n", x, y, colour, weight, html.EscapeString(text))
	}
	label(x, y, ink, "bold", r.title)
	var largest float64
	for _, e := range c.entrants {
		value, _ := e.value(r)
		largest = max(largest, value)
	}
	for i, e := range c.entrants {
		y += barSpacing
		text, bar, weight := ink, peerColour, "normal"
		if i == 0 {
			text, bar, weight = oursColour, oursColour, "bold"
		}
		label(x, y, text, weight, e.title)
		value, ok := e.value(r)
		if !ok {
			label(x+labelWidth, y, text, weight, "no figure")
			continue
		}
		length := max(1, int(longestBar*value/largest))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="13" fill="%s"/>`+"\n", x+labelWidth, y-11, length, bar)
		label(x+labelWidth+length+6, y, text, weight, amount(value, r.unit))
	}
}
