package tool

import (
	"bytes"
	"context"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/JohannesKaufmann/html-to-markdown/v2/converter"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/base"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/commonmark"
	"github.com/JohannesKaufmann/html-to-markdown/v2/plugin/table"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"agentutils/lib/plaintext"
)

// maxLinkBase is the longest address that is worth repeating in every link.
const maxLinkBase = 300

// pageText returns HTML as Markdown, and any other text as it is.
func pageText(ctx context.Context, body []byte, response *http.Response) (string, error) {
	contentType := response.Header.Get("Content-Type")
	if !plaintext.MostlyUTF8(body) {
		encoding, _, _ := charset.DetermineEncoding(body, contentType)
		body, _ = encoding.NewDecoder().Bytes(body)
	}
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if mediaType == "" {
		mediaType, _, _ = mime.ParseMediaType(http.DetectContentType(body))
	}
	text := strings.ToValidUTF8(string(bytes.TrimPrefix(body, []byte("\ufeff"))), "\ufffd")
	switch {
	case mediaType == "text/html" || mediaType == "application/xhtml+xml":
		return convertPage(ctx, text, response.Request.URL)
	case mediaType == "application/pdf" || strings.Contains(text, "\x00"):
		return "", fmt.Errorf("the page is %s, not text. Download it with a command", plaintext.Line(mediaType, 100))
	}
	return text, nil
}

// convertPage stops waiting when ctx ends, which the converter itself does not heed.
func convertPage(ctx context.Context, page string, address *url.URL) (string, error) {
	var markdown string
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil { // no page may end the session
				done <- fmt.Errorf("%v", cause)
			}
		}()
		var err error
		markdown, err = toMarkdown(page, address)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("cannot convert the page: %w", err)
		}
		return markdown, nil
	}
}

func toMarkdown(page string, address *url.URL) (string, error) {
	root, err := html.Parse(strings.NewReader(page))
	if err != nil {
		return "", err
	}
	pruner := pagePruner{cellsLeft: maxTableCells}
	pruner.prune(root, 0)
	// A model reads the text and never renders it, so escapes would only get in its way.
	convert := converter.NewConverter(converter.WithEscapeMode(converter.EscapeModeDisabled), converter.WithPlugins(
		base.NewBasePlugin(), commonmark.NewCommonmarkPlugin(),
		table.NewTablePlugin(table.WithCellPaddingBehavior(table.CellPaddingBehaviorMinimal), table.WithNewlineBehavior(table.NewlineBehaviorPreserve)),
	))
	brackets := strings.NewReplacer("&lt;", "<", "&gt;", ">")
	convert.Register.TextTransformer(func(_ converter.Context, text string) string { return brackets.Replace(text) }, converter.PriorityLate)
	markdown, err := convert.ConvertNode(root, converter.WithDomain(linkBase(root, address)))
	return string(markdown), err
}

// linkBase returns the address that a page's links start from, or "" if they are to stay relative.
func linkBase(root *html.Node, address *url.URL) string {
	for node := range root.Descendants() {
		if node.Type == html.ElementNode && node.Data == "base" {
			if named, err := address.Parse(attribute(node, "href")); err == nil {
				address = named
			}
			break
		}
	}
	if len(address.String()) > maxLinkBase {
		return ""
	}
	return address.String()
}
