package picture

import (
	"bytes"
	"encoding/binary"
	"image"
)

// orientation returns the Exif tag that says how the camera was held, or 1 for upright.
func orientation(jpeg []byte) int {
	const orientationTag, entrySize = 0x0112, 12
	_, tiff, _ := bytes.Cut(jpeg[:min(len(jpeg), 1<<16)], []byte("Exif\x00\x00"))
	if len(tiff) < 8 {
		return 1
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := int(order.Uint32(tiff[4:]))
	if directory+2 > len(tiff) {
		return 1
	}
	entries := tiff[directory+2:]
	for i := range min(int(order.Uint16(tiff[directory:])), len(entries)/entrySize) {
		if entry := entries[i*entrySize:]; order.Uint16(entry) == orientationTag {
			return int(order.Uint16(entry[8:]))
		}
	}
	return 1
}

// upright applies an orientation to the pixels, since encoding them again drops the tag.
func upright(source image.Image, orientation int) image.Image {
	if orientation < 2 || orientation > 8 {
		return source
	}
	size := source.Bounds().Size()
	if orientation >= 5 {
		size.X, size.Y = size.Y, size.X
	}
	turned := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			fromX, fromY := x, y
			if orientation%4 >= 2 {
				fromX = size.X - 1 - x
			}
			if orientation%4 == 3 || orientation%4 == 0 {
				fromY = size.Y - 1 - y
			}
			if orientation >= 5 {
				fromX, fromY = fromY, fromX
			}
			turned.Set(x, y, source.At(fromX, fromY))
		}
	}
	return turned
}
