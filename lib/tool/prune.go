package tool

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// A few bytes of HTML can stand for a vast table or endless indentation. Past
// these limits the text is kept and the structure is not.
const (
	maxTableCells = 200_000 // on one page
	maxNesting    = 8
)

// pagePruner takes out of a page what would cost much and tell the model nothing.
type pagePruner struct{ cellsLeft int }

func (p *pagePruner) prune(parent *html.Node, nesting int) {
	for _, node := range slices.Collect(parent.ChildNodes()) {
		if node.Type != html.ElementNode {
			continue
		}
		depth := nesting
		switch node.Data {
		case "nav", "svg", "template":
			parent.RemoveChild(node)
		case "img":
			if strings.HasPrefix(attribute(node, "src"), "data:") {
				parent.RemoveChild(node)
			}
		case "td", "th": // of a table that Markdown cannot hold, the cells would run together
			node.AppendChild(&html.Node{Type: html.TextNode, Data: " "})
		case "summary":
			node.Data = "p"
		case "blockquote", "ul", "ol", "table":
			if depth++; depth > maxNesting || node.Data == "table" && !p.affords(node) {
				node.Data = "div"
			}
		}
		p.prune(node, depth)
	}
}

// affords counts a table at no less than the grid that it fills.
func (p *pagePruner) affords(table *html.Node) bool {
	var rows, tallest, widest, spanned, cells int
	for node := range table.Descendants() {
		switch node.Data {
		case "tr":
			rows, cells = rows+1, 0
		case "td", "th":
			across, down := cellSpan(node, "colspan"), cellSpan(node, "rowspan")
			if cells += across; down > 1 {
				spanned += across
			}
			tallest, widest = max(tallest, down), max(widest, cells)
		}
	}
	grid := float64(rows+tallest) * float64(widest+spanned)
	if grid > float64(p.cellsLeft) {
		return false
	}
	p.cellsLeft -= int(grid)
	return true
}

func cellSpan(cell *html.Node, name string) int {
	n, _ := strconv.Atoi(attribute(cell, name))
	return min(max(1, n), maxTableCells)
}

func attribute(node *html.Node, name string) string {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
