package picture

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"math/rand"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"

	"agentutils/lib/event"
)

func asPNG(t testing.TB, pixels image.Image) []byte {
	var data bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&data, pixels); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func sent(t *testing.T, data []byte) (event.Image, image.Image) {
	t.Helper()
	picture, err := Decode(data)
	if err != nil {
		t.Fatal(err)
	}
	pixels, format, err := image.Decode(bytes.NewReader(picture.Data))
	if err != nil || picture.MediaType != "image/"+format || len(picture.Data) > maxSentBytes {
		t.Fatalf("sent %d bytes of %s as %s: %v", len(picture.Data), format, picture.MediaType, err)
	}
	return picture, pixels
}

func TestLoadGoesByContent(t *testing.T) {
	dir, small := t.TempDir(), asPNG(t, image.NewGray(image.Rect(0, 0, 3, 2)))
	if err := errors.Join(os.WriteFile(dir+"/a.txt", small, 0o600), os.WriteFile(dir+"/b.png", []byte("text"), 0o600)); err != nil {
		t.Fatal(err)
	}
	if got, err := Load(dir + "/a.txt"); err != nil || !bytes.Equal(got.Data, small) || got.Path != dir+"/a.txt" {
		t.Errorf("got %v, %v", got, err)
	}
	for _, path := range []string{dir + "/b.png", dir} {
		if _, err := Load(path); !errors.Is(err, ErrNotImage) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestWhatAProviderMightRefuseIsConverted(t *testing.T) {
	if _, pixels := sent(t, asPNG(t, image.NewGray(image.Rect(0, 0, 9000, 90)))); pixels.Bounds().Size() != image.Pt(2000, 20) {
		t.Errorf("a wide image became %v", pixels.Bounds())
	}
	noise := image.NewNRGBA(image.Rect(0, 0, 1000, 1000))
	rand.New(rand.NewSource(1)).Read(noise.Pix)
	if got, _ := sent(t, asPNG(t, noise)); got.MediaType != "image/jpeg" {
		t.Errorf("a heavy image became %s", got.MediaType)
	}
	var animation bytes.Buffer
	_ = gif.Encode(&animation, image.NewGray(image.Rect(0, 0, 2, 2)), nil)
	if got, _ := sent(t, animation.Bytes()); got.MediaType != "image/png" {
		t.Errorf("a GIF became %s", got.MediaType)
	}
}

func TestBMPAndWebP(t *testing.T) {
	var bitmap bytes.Buffer
	if err := bmp.Encode(&bitmap, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	const onePixelWebP = "RIFF\x1a\x00\x00\x00WEBPVP8L\x0d\x00\x00\x00\x2f\x00\x00\x00\x10\x07\x10\x11\x11\x88\x88\xfe\x07\x00"
	for _, data := range [][]byte{bitmap.Bytes(), []byte(onePixelWebP)} {
		if picture, pixels := sent(t, data); picture.MediaType == "image/bmp" || pixels.Bounds() != image.Rect(0, 0, 1, 1) {
			t.Errorf("sent %v as %s", pixels.Bounds(), picture.MediaType)
		}
	}
}

func TestDamagedImages(t *testing.T) {
	const headerEnd = 33
	whole := asPNG(t, image.NewGray(image.Rect(0, 0, 3, 2)))
	if got, _ := sent(t, slices.Concat(whole[:headerEnd], []byte("\x00\x00\x00\x01tEXtxBAD!"), whole[headerEnd:])); !bytes.Equal(got.Data, whole) {
		t.Error("a bad optional chunk was not dropped")
	}
	for want, data := range map[string][]byte{"cannot decode": whole[:len(whole)-20], "megapixels": []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00")} {
		if _, err := Decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestScaledPhotoStaysUpright(t *testing.T) {
	photo := image.NewGray(image.Rect(0, 0, 2400, 48))
	draw.Draw(photo, image.Rect(0, 0, 24, 24), image.White, image.Point{}, draw.Src)
	var data bytes.Buffer
	_ = jpeg.Encode(&data, photo, nil)
	// Where the stored top left corner belongs, for each orientation.
	for i, corner := range []image.Point{{0, 0}, {1999, 0}, {1999, 39}, {0, 39}, {0, 0}, {39, 0}, {39, 1999}, {0, 1999}} {
		exif := "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00" + string(rune(i+1)) + "\x00\x00\x00\x00\x00\x00"
		_, pixels := sent(t, slices.Concat(data.Bytes()[:2], []byte(exif), data.Bytes()[2:]))
		if color.GrayModel.Convert(pixels.At(corner.X, corner.Y)).(color.Gray).Y < 200 || (pixels.Bounds().Dx() == 40) != (i >= 4) {
			t.Errorf("orientation %d is wrong", i+1)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	f.Add([]byte("Exif\x00\x00II\x2a\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00"))
	f.Add(asPNG(f, image.NewGray(image.Rect(0, 0, 1, 1))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if orientation(data) < 0 || len(withoutBadChunks(data)) > len(data) {
			t.Fail()
		}
	})
}
