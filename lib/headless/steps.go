package headless

import (
	"math"
	"math/big"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"
)

// decimalStep is a multipleOf such as 0.01. The library divides in binary, and would refuse
// 19.99. So it applies the step only to those numbers of an answer that miss it in decimal.
type decimalStep struct {
	size   *big.Rat
	misses *jsonschema.Schema // an enum
}

// guardDecimalSteps rewrites a schema that is yet to be resolved.
func guardDecimalSteps(root *jsonschema.Schema) (steps []decimalStep) {
	for _, p := range outlineOf(root).all {
		if size := p.MultipleOf; size != nil && *size != math.Trunc(*size) {
			step := decimalStep{decimal(*size), &jsonschema.Schema{}}
			p.AllOf = append(p.AllOf, &jsonschema.Schema{If: step.misses, Then: &jsonschema.Schema{MultipleOf: size}})
			p.MultipleOf, steps = nil, append(steps, step)
		}
	}
	return steps
}

// aimAt prepares the step for one answer's decoded JSON.
func (s decimalStep) aimAt(value any) { s.misses.Enum = s.appendMisses([]any{}, value) }

func (s decimalStep) appendMisses(misses []any, value any) []any {
	switch value := value.(type) {
	case float64:
		if !new(big.Rat).Quo(decimal(value), s.size).IsInt() {
			misses = append(misses, value)
		}
	case []any:
		for _, item := range value {
			misses = s.appendMisses(misses, item)
		}
	case map[string]any:
		for _, field := range value {
			misses = s.appendMisses(misses, field)
		}
	}
	return misses
}

// decimal returns a number from JSON as it was written.
func decimal(number float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(number, 'g', -1, 64))
	return exact
}
