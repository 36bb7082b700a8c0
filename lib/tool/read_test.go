package tool

import (
	"bytes"
	"image"
	"image/png"
	"math/rand"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"agentutils/lib/safefile"
)

func TestReadShowsText(t *testing.T) {
	d := newDesk(t)
	for content, want := range map[string]string{
		"":                            "[The file is empty.]",
		"é\n\nb":                      "1\té\n2\t\n3\tb\n",
		"\ufeffé\r\nb\r\n":            "1\té\n2\tb\n",
		"\xff\xfe\xe9\x00\n\x00b\x00": "1\té\n2\tb\n",
		"\xe9\n":                      "1\té\n[The file is not UTF-8, so shown as Windows-1252. Edits keep its encoding.]\n",
		"GIF89a is a format\n":        "1\tGIF89a is a format\n",
	} {
		d.put("f", content)
		if got := d.gives("read", with{"path": "f"}, ""); got.Text != want || got.Seen[d.path("f")] != safefile.Digest([]byte(content)) {
			t.Errorf("%q: got %q, %v", content, got.Text, got.Seen)
		}
	}
	d.put("f", "one\n")
	d.fails("read", with{"path": "f", "offset": 2}, "has 1 line")
	d.fails("read", with{"path": "f", "column": 99}, "has 3 bytes")
	d.fails("read", with{"path": "f", "offset": -1}, "count from 1")
}

func TestFollowingTheHintsReadsAnyFileWhole(t *testing.T) {
	r, d := rand.New(rand.NewSource(1)), newDesk(t)
	restOfLine := regexp.MustCompile(`\[… [^:]* more: read with offset=(\d+) column=(\d+)\]$`)
	nextPage := regexp.MustCompile(`^\[The file has .* offset=(\d+)\.\]$`)
	for range 8 {
		var content strings.Builder
		for range r.Intn(3000) {
			length := r.Intn(20)
			if r.Intn(300) == 0 {
				length = r.Intn(40_000)
			}
			content.WriteString("x"[:r.Intn(2)] + strings.Repeat("日", length) + []string{"\n", "\r\n"}[r.Intn(2)])
		}
		d.put("f", content.String()+"end")
		var seen map[string]string
		var read func(offset, column string) string
		read = func(offset, column string) (text string) {
			if seen != nil {
				t.Fatal("the file counted as seen too early")
			}
			first, _ := strconv.Atoi(offset)
			from, _ := strconv.Atoi(column)
			output := d.gives("read", with{"path": "f", "offset": first, "column": from}, "")
			seen = output.Seen
			for line := range strings.SplitSeq(strings.TrimSuffix(output.Text, "\n"), "\n") {
				_, body, _ := strings.Cut(line, "\t")
				if m := nextPage.FindStringSubmatch(line); m != nil {
					text += read(m[1], "")
				} else if m := restOfLine.FindStringSubmatch(body); m != nil {
					text += strings.TrimSuffix(body, m[0]) + read(m[1], m[2])
				} else {
					text += body + "\n"
				}
			}
			return text
		}
		if got := read("", ""); got != unixLines(content.String())+"end\n" || seen == nil {
			t.Fatalf("got %d bytes of %d, and %v as seen", len(got), content.Len(), seen)
		}
	}
}

func TestReadStreamsAHugeFile(t *testing.T) {
	d := newDesk(t)
	d.put("f", "first\n"+strings.Repeat("x", safefile.MaxBytes)+"\nlast\n")
	if got := d.gives("read", with{"path": "f"}, "column=2001]\n3\tlast\n"); got.Seen != nil {
		t.Error("it counts as seen")
	}
	d.fails("edit", editOf("first", "1st"), "limit of 32 MB")
	d.must(os.Truncate(d.path("f"), 0))
	d.must(os.Truncate(d.path("f"), 1<<34))
	d.fails("read", with{"path": "f"}, "binary file of 16 GB")
}

func TestReadOfWhatIsNotText(t *testing.T) {
	d := newDesk(t)
	var picture bytes.Buffer
	d.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	d.put("shot.txt", picture.String())
	d.put("broken.png", picture.String()[:40])
	d.put("sub/a.out", "\x7fELF\x00")
	d.must(syscall.Mkfifo(d.path("pipe"), 0o600))
	d.must(os.Symlink("loop", d.path("loop")))

	if got := d.gives("read", with{"path": "shot.txt"}, "is an image"); len(got.Images) != 1 || !bytes.Equal(got.Images[0].Data, picture.Bytes()) {
		t.Errorf("got %v", got.Images)
	}
	d.gives("read", with{"path": "."}, "broken.png\nloop\npipe\nshot.txt\nsub/\n")
	d.gives("read", with{"path": ".", "offset": 2, "limit": 1}, "loop\n[There are 5 entries. Continue with offset=3.]")
	for path, want := range map[string]string{
		"broken.png": "cannot decode the png", "sub/a.out": "binary file of 5 bytes", "pipe": "is a pipe", os.DevNull: "is a device",
		"loop": "too many levels", "sub/a.ou": "Did you mean sub/a.out?", "nothing/here": "does not exist",
	} {
		d.fails("read", with{"path": path}, want)
	}
	d.fails("write", with{"path": "pipe", "content": "x"}, "is a pipe")
	d.fails("grep", with{"path": "pipe", "pattern": "x"}, "not a regular file")
}
