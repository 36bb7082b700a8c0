// Package picture turns image files into something that every provider accepts.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // registers its decoder, as do bmp and webp
	"image/jpeg"
	"image/png"
	"io"

	_ "golang.org/x/image/bmp"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp"

	"agentutils/lib/event"
	"agentutils/lib/plaintext"
	"agentutils/lib/safefile"
)

const (
	maxFileBytes = 64 << 20
	maxPixels    = 100_000_000
	// The strictest provider takes 2,000 pixels a side, and 5 MB once in base64.
	maxSide      = 2000
	maxSentBytes = 3 << 20
)

// ErrNotImage means that the content is not PNG, JPEG, WebP, GIF or BMP.
var ErrNotImage = errors.New("not an image")

// Load reads an image file, whatever its name. Of any other file it reads only the start.
func Load(path string) (event.Image, error) {
	file, err := safefile.Open(path)
	if errors.Is(err, safefile.ErrNotRegular) {
		return event.Image{}, ErrNotImage
	}
	if err != nil {
		return event.Image{}, err
	}
	defer file.Close()
	var data bytes.Buffer
	content := io.LimitReader(file, maxFileBytes+1)
	if _, _, err := image.DecodeConfig(io.TeeReader(content, &data)); errors.Is(err, image.ErrFormat) {
		return event.Image{}, ErrNotImage
	}
	if _, err := data.ReadFrom(content); err != nil {
		return event.Image{}, err
	}
	picture, err := Decode(data.Bytes())
	if err != nil {
		return event.Image{}, fmt.Errorf("%s: %w", path, err)
	}
	picture.Path = path
	return picture, nil
}

// Decode checks an image and, if a provider might refuse its size or format, converts it.
func Decode(data []byte) (event.Image, error) {
	data = withoutBadChunks(data)
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case errors.Is(err, image.ErrFormat):
		return event.Image{}, ErrNotImage
	case len(data) > maxFileBytes:
		return event.Image{}, fmt.Errorf("the image is larger than the limit of %s", plaintext.Size(maxFileBytes))
	case header.Width*header.Height > maxPixels:
		return event.Image{}, fmt.Errorf("the image has more than the limit of %d megapixels", maxPixels/1_000_000)
	}
	// A damaged image would fail every later request, so even a small one is decoded whole.
	pixels, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return event.Image{}, fmt.Errorf("cannot decode the %s image: %w", format, err)
	}
	if pixels.Bounds().Empty() {
		return event.Image{}, errors.New("the image is empty")
	}
	universal := format == "png" || format == "jpeg" || format == "webp"
	if universal && len(data) <= maxSentBytes && max(header.Width, header.Height) <= maxSide {
		return event.Image{MediaType: "image/" + format, Data: data}, nil
	}
	if format == "jpeg" {
		return encodeJPEG(upright(shrink(pixels), orientation(data)))
	}
	return encode(shrink(pixels))
}

// shrink goes by halves, because one large step would skip most pixels and blur small text away.
func shrink(source image.Image) image.Image {
	for {
		size := source.Bounds().Size()
		side := max(size.X, size.Y)
		if side <= maxSide {
			return source
		}
		target := max(maxSide, side/2)
		scale := func(length int) int { return max(1, (length*target+side/2)/side) }
		smaller := image.NewRGBA(image.Rect(0, 0, scale(size.X), scale(size.Y)))
		draw.ApproxBiLinear.Scale(smaller, smaller.Bounds(), source, source.Bounds(), draw.Src, nil)
		source = smaller
	}
}

// encode prefers PNG, which keeps screenshots sharp.
func encode(pixels image.Image) (event.Image, error) {
	var data bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	if err := encoder.Encode(&data, pixels); err != nil {
		return event.Image{}, err
	}
	if data.Len() <= maxSentBytes {
		return event.Image{MediaType: "image/png", Data: data.Bytes()}, nil
	}
	onWhite := image.NewRGBA(pixels.Bounds())
	draw.Draw(onWhite, onWhite.Bounds(), image.White, image.Point{}, draw.Src)
	draw.Draw(onWhite, onWhite.Bounds(), pixels, pixels.Bounds().Min, draw.Over)
	return encodeJPEG(onWhite)
}

func encodeJPEG(pixels image.Image) (event.Image, error) {
	for quality := 85; ; quality /= 2 {
		var data bytes.Buffer
		if err := jpeg.Encode(&data, pixels, &jpeg.Options{Quality: quality}); err != nil {
			return event.Image{}, err
		}
		if data.Len() <= maxSentBytes || quality == 1 {
			return event.Image{MediaType: "image/jpeg", Data: data.Bytes()}, nil
		}
	}
}
