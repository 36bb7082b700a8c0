package store

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"reflect"
	"slices"
)

// packer moves values into a run of bytes, or out of it. One description of a
// type, as a series of calls, therefore serves both ways. Packing zeroes each
// value that it takes, in a copy, so that what remains shows what was left out.
type packer struct {
	bytes     []byte
	unpacking bool
	broken    bool // the bytes ran out
}

func number[T ~int | ~int64](p *packer, value *T) {
	if !p.unpacking {
		p.bytes, *value = binary.AppendVarint(p.bytes, int64(*value)), 0
		return
	}
	n, width := binary.Varint(p.bytes)
	if width <= 0 {
		p.bytes, p.broken = nil, true
		return
	}
	p.bytes, *value = p.bytes[width:], T(n)
}

// count packs n, or unpacks and returns a count of things that each take at least a byte. -1 is allowed.
func (p *packer) count(n int) int {
	packed := n
	if number(p, &packed); !p.unpacking {
		return n
	}
	if p.broken || packed < -1 || packed > len(p.bytes) {
		p.bytes, p.broken = nil, true
		return -1
	}
	return packed
}

// next unpacks a counted run of bytes.
func (p *packer) next() []byte {
	n := max(0, p.count(0))
	run := p.bytes[:n]
	p.bytes = p.bytes[n:]
	return run
}

func text[T ~string](p *packer, value *T) {
	if p.unpacking {
		*value = T(p.next())
		return
	}
	p.count(len(*value))
	p.bytes, *value = append(p.bytes, *value...), ""
}

func data[T ~[]byte](p *packer, value *T) {
	if !p.unpacking {
		p.count(len(*value))
		p.bytes, *value = append(p.bytes, *value...), nil
	} else if run := p.next(); len(run) > 0 {
		*value = bytes.Clone(run)
	}
}

func boolean(p *packer, value *bool) {
	n := 0
	if *value {
		n = 1
	}
	number(p, &n)
	*value = n == 1
}

func float(p *packer, value *float64) {
	bits := int64(math.Float64bits(*value))
	number(p, &bits)
	*value = math.Float64frombits(uint64(bits))
}

func isZero[T any](value *T) bool { return reflect.ValueOf(value).Elem().IsZero() }

func optional[T any](p *packer, value **T, fields func(*packer, *T)) {
	present := *value != nil
	if boolean(p, &present); p.unpacking && !present || !p.unpacking && *value == nil {
		return
	}
	own := new(T)
	if *value != nil {
		*own = **value
	}
	fields(p, own)
	if *value = own; !p.unpacking && isZero(own) {
		*value = nil
	}
}

func list[T any](p *packer, value *[]T, fields func(*packer, *T)) {
	n := len(*value)
	if *value == nil {
		n = -1
	}
	if n = p.count(n); n < 0 {
		return
	}
	own, remains := make([]T, n), p.unpacking
	copy(own, *value)
	for i := range own {
		fields(p, &own[i])
		remains = remains || !isZero(&own[i])
	}
	if *value = nil; remains {
		*value = own
	}
}

func textMap(p *packer, value *map[string]string) {
	var pairs [][2]string
	if len(*value) > 0 {
		for _, key := range slices.Sorted(maps.Keys(*value)) {
			pairs = append(pairs, [2]string{key, (*value)[key]})
		}
	}
	list(p, &pairs, func(p *packer, pair *[2]string) {
		text(p, &pair[0])
		text(p, &pair[1])
	})
	if *value = nil; pairs != nil {
		*value = make(map[string]string, len(pairs))
	}
	for _, pair := range pairs {
		(*value)[pair[0]] = pair[1]
	}
}
