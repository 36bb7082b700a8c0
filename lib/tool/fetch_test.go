package tool

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func serveWith(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func servePage(t *testing.T, contentType, body string) with {
	return with{"url": serveWith(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}) + "/docs/page"}
}

func TestFetchGivesMarkdown(t *testing.T) {
	page := servePage(t, "text/html", `<html><head><style>p{}</style><script>track()</script></head><body><nav>Home</nav>
		<h1>Guide</h1><p>Use <code>a &lt; b</code> and snake_case &amp; Vec&lt;T&gt;; see <a href="next">more</a>.<img src="data:image/png;base64,AAAA"></p>
		<pre><code class="language-go">if a &lt; b {
	return
}</code></pre><table><tr><th>k</th><th>v</th></tr><tr><td>a</td><td>1</td></tr></table>`)
	want := "# Guide\n\nUse `a < b` and snake_case & Vec<T>; see [more](" + strings.TrimSuffix(page["url"].(string), "page") + "next).\n\n" +
		"```go\nif a < b {\n\treturn\n}\n```\n\n| k | v |\n|---|---|\n| a | 1 |"
	if got := newDesk(t).gives("web_fetch", page, "").Text; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestFetchByContentType(t *testing.T) {
	d := newDesk(t)
	d.gives("web_fetch", servePage(t, "application/json", `{"a":"<b>"}`), `{"a":"<b>"}`)
	d.gives("web_fetch", servePage(t, "text/plain; charset=iso-8859-1", "caf\xe9"), "café")
	d.gives("web_fetch", servePage(t, "text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b"), "日本")
	d.gives("web_fetch", servePage(t, "text/html", strings.Repeat(" ", 2000)+"<p>café"), "café")
	d.gives("web_fetch", servePage(t, "", "<html><b>bold</b>"), "**bold**")
	d.gives("web_fetch", servePage(t, "text/html", "<script>app()</script>"), "no text")
	d.fails("web_fetch", servePage(t, "application/zip", "PK\x00\x00"), "application/zip, not text")
	d.fails("web_fetch", servePage(t, "text/html", strings.Repeat("<div>", 100_000)), "cannot convert")
	var picture bytes.Buffer
	d.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))))
	if got := d.gives("web_fetch", servePage(t, "image/png", picture.String()), "image"); len(got.Images) != 1 {
		t.Error("no image")
	}
	if got := d.gives("web_fetch", with{"url": serveWith(t, http.NotFound)}, "HTTP 404 Not Found\n404 page"); !got.Failed {
		t.Error("a 404 did not fail")
	}
}

func TestFetchStaysOnItsHost(t *testing.T) {
	var reached atomic.Bool
	other := serveWith(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	site := serveWith(t, func(w http.ResponseWriter, r *http.Request) {
		if to, ok := map[string]string{"/old": "/new", "/away": other + "/x", "/loop": "/loop"}[r.URL.Path]; ok {
			http.Redirect(w, r, to, http.StatusFound)
		}
		_, _ = io.WriteString(w, "arrived")
	})
	d := newDesk(t)
	d.gives("web_fetch", with{"url": site + "/old"}, "arrived")
	d.fails("web_fetch", with{"url": site + "/loop"}, "10 redirects")
	if d.gives("web_fetch", with{"url": site + "/away"}, "fetch "+other+"/x"); reached.Load() {
		t.Error("the other host was reached")
	}
	host := strings.TrimPrefix(site, "http://")
	if plain, secure := (&url.URL{Scheme: "http", Host: host}), (&url.URL{Scheme: "https", Host: host}); !sameHost(plain, secure) || sameHost(secure, plain) {
		t.Error("only the step up to https may be followed")
	}
	if checkResolved("docs.test", host) == nil || checkResolved("localhost", host) != nil {
		t.Error("only a name that says so may lead to this machine")
	}
	for _, address := range []string{"", "file://" + d.Dir, "ftp://" + host, "http://user:secret@" + host} {
		d.fails("web_fetch", with{"url": address}, "url must")
	}
}

func TestFetchIsBounded(t *testing.T) {
	d := newDesk(t)
	endless := serveWith(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Content-Encoding", "gzip")
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
		for i := 0; ; i++ {
			if _, err := fmt.Fprintf(packed, "%-1023d\n", i); err != nil {
				return
			}
		}
	})
	d.gives("web_fetch", with{"url": endless}, "offset=49152.]\n[Only the first 5 MB")
	if got := d.gives("web_fetch", with{"url": endless, "offset": 49152}, "").Text; !strings.HasPrefix(got, "48 ") {
		t.Errorf("the second part starts with %.20q", got)
	}
	for want, page := range map[string]string{
		"a b":                         "<table><tr><td colspan=90000 rowspan=90000>a</td> <td>b</td></tr></table>",
		strings.Repeat("> ", 8) + "a": strings.Repeat("<blockquote>", 200) + "a",
	} {
		if got := d.gives("web_fetch", servePage(t, "text/html", page), "").Text; strings.Join(strings.Fields(got), " ") != want {
			t.Errorf("got %.100q, want %q", got, want)
		}
	}
	stalled := serveWith(t, func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	plan, err := webFetch(50 * time.Millisecond).Prepare(json.RawMessage(`{"url":"` + stalled + `"}`))
	d.must(err)
	if _, err := plan.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "within 50ms") {
		t.Errorf("got %v", err)
	}
}

func TestFetchKeepsWordsApartAndFollowsTheBase(t *testing.T) {
	page := servePage(t, "text/html", `<base href="/v2/"><table><tr><td>12<td>34<tr><td>56<td><ul><li>x</ul></table>
		<details><summary>More</summary>hidden</details><a href="next">on</a>`)
	got := strings.Join(strings.Fields(newDesk(t).gives("web_fetch", page, "").Text), " ")
	if want := "12 34 56 - x More hidden [on](" + strings.TrimSuffix(page["url"].(string), "docs/page") + "v2/next)"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
