package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

// withoutBadChunks drops the optional chunks of a PNG whose checksums are wrong,
// as browsers do. Strict decoders, Go's among them, refuse the whole image.
func withoutBadChunks(data []byte) []byte {
	const signature, frame = "\x89PNG\r\n\x1a\n", 12 // a length and a type before the content, a checksum after
	rest, isPNG := bytes.CutPrefix(data, []byte(signature))
	if !isPNG {
		return data
	}
	kept := append(make([]byte, 0, len(data)), signature...)
	for len(rest) >= frame {
		size := frame + int(binary.BigEndian.Uint32(rest))
		if size > len(rest) {
			break
		}
		optional := rest[4] >= 'a'
		if !optional || crc32.ChecksumIEEE(rest[4:size-4]) == binary.BigEndian.Uint32(rest[size-4:]) {
			kept = append(kept, rest[:size]...)
		}
		rest = rest[size:]
	}
	return append(kept, rest...)
}
