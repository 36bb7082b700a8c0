package headless

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func load(t *testing.T, text string) (*schema, error) {
	path := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return loadSchema(path)
}

func TestASchemaThatNoValidationWouldFinishIsRefused(t *testing.T) {
	const loop, draft7 = "leads back to itself", `"$schema":"http://json-schema.org/draft-07/schema#"`
	for text, cause := range map[string]string{
		`{"$ref":"#"}`: loop,
		`{"$anchor":"a","allOf":[{"$ref":"#a"}]}`:                                             loop,
		`{"properties":{"a":{"$ref":"#/properties/a"}}}`:                                      loop,
		`{"properties":{"a/b c":{"not":{"$ref":"#/properties/a~1b%20c"}}}}`:                   loop,
		`{"dependentSchemas":{"a":{"$ref":"#"}}}`:                                             loop,
		`{"$dynamicAnchor":"a","oneOf":[{"$dynamicRef":"#a"}]}`:                               loop,
		`{"$id":"urn:a","items":{"$id":"urn:b","if":{"$ref":"#"}}}`:                           loop,
		`{"$id":"https://example.com/a","$ref":"b","$defs":{"b":{"$id":"b","$ref":"a"}}}`:     loop,
		`{` + draft7 + `,"items":[{"$id":"#a","anyOf":[{"$ref":"#a"}]}]}`:                     loop,
		`{` + draft7 + `,"definitions":{"a":{"$id":"urn:ignored","$ref":"#/definitions/a"}}}`: loop,
		`{"$ref":"#/not"}`: "leads nowhere",
		`{"patternProperties":{"^a":{"type":"str"}}}`: "not a JSON type",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %q", text, err, cause)
		}
	}
}

func TestASchemaMayReferToItselfBelowAPropertyOrItem(t *testing.T) {
	for _, text := range []string{
		`{"$anchor":"tree","type":"array","items":{"$ref":"#tree"}}`,
		`{"$dynamicAnchor":"tree","type":"array","items":{"$dynamicRef":"#tree"}}`,
		`{"$id":"urn:a","$ref":"urn:b","$defs":{"b":{"$id":"urn:b","type":"array","items":{"$ref":"#"}}}}`,
		`{"allOf":[{"$ref":"#/$defs/a"},{"$ref":"#/$defs/a"}],"$defs":{"a":{"type":"array","items":{"$ref":"#"}}}}`,
	} {
		s, err := load(t, text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		_, good := s.match("[[],[[]]]")
		if _, bad := s.match("[[],[[1]]]"); good != nil || bad == nil {
			t.Errorf("%s: got %v and %v", text, good, bad)
		}
	}
}

func TestPricesAreMultiplesOfACent(t *testing.T) {
	s, err := load(t, `{"items":{"properties":{"price":{"type":"number","multipleOf":0.01}}}}`)
	if err != nil {
		t.Fatal(err)
	}
	for cents := range 3000 {
		price := fmt.Sprintf("%d.%02d", cents/100, cents%100)
		if _, err := s.match(`[{"weight":0.001,"price":` + price + `}]`); err != nil {
			t.Fatalf("%s: %v", price, err)
		}
		if _, err := s.match(`[{"price":` + price + `5}]`); err == nil || !strings.Contains(err.Error(), "not a multiple of 0.01") {
			t.Fatalf("%s5: %v", price, err)
		}
	}
	if _, err := s.match(`[{"price":null}]`); err == nil || !strings.Contains(err.Error(), "type: null has") {
		t.Fatal(err)
	}
}
