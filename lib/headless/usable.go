package headless

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// checkUsable finds faults in a resolved schema that would otherwise show only after the model has done its work, or never.
func checkUsable(parsed *jsonschema.Schema) error {
	probe, err := (&jsonschema.Schema{Schema: parsed.Schema}).Resolve(nil)
	if err != nil || probe.Validate(nil) != nil {
		return fmt.Errorf("the $schema %s is not supported", parsed.Schema)
	}
	// Unknown keywords are legal and mean nothing, so an example of the answer would accept anything.
	known := *parsed
	known.Extra = nil
	if encoded, _ := json.Marshal(known); len(parsed.Extra) > 0 && (string(encoded) == "true" || string(encoded) == "{}") {
		return errors.New("it has no JSON Schema keyword, so it would accept any answer")
	}
	o := outlineOf(parsed)
	for _, p := range o.all {
		for _, name := range append([]string{p.Type}, p.Types...) {
			if !slices.Contains([]string{"", "object", "array", "string", "number", "integer", "boolean", "null"}, name) {
				return fmt.Errorf("%q is not a JSON type", name)
			}
		}
		if ref := cmp.Or(p.Ref, p.DynamicRef); ref != "" && len(o.targets(p, ref)) == 0 {
			return fmt.Errorf("the reference %s leads nowhere", ref)
		}
		if o.loops(p) {
			return errors.New("a $ref leads back to itself without going into a property or an item")
		}
	}
	return nil
}

// outline is a schema's parts and the ways to refer to them. The library keeps its own private.
type outline struct {
	draft7  bool // where $id means nothing beside $ref
	all     []*part
	named   map[string][]*part // by $id or anchor, as a full address
	dynamic map[string][]*part // by $dynamicAnchor
}

type part struct {
	*jsonschema.Schema
	base            *url.URL
	inner           map[string]*part // by JSON pointer
	alongside       []*part          // those of inner that judge the same value
	following, ends bool
}

func outlineOf(root *jsonschema.Schema) *outline {
	o := &outline{draft7: strings.Contains(root.Schema, "draft-07"), named: map[string][]*part{}, dynamic: map[string][]*part{}}
	top := o.add(root, &url.URL{})
	o.named["#"] = append(o.named["#"], top)
	return o
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (o *outline) add(s *jsonschema.Schema, base *url.URL) *part {
	p := &part{Schema: s, base: base, inner: map[string]*part{}}
	o.all = append(o.all, p)
	if id, err := base.Parse(s.ID); s.ID != "" && err == nil && (!o.draft7 || s.Ref == "") {
		p.base = id
		o.name(p, id.Fragment)
	}
	for _, anchor := range []string{s.Anchor, s.DynamicAnchor} {
		if anchor != "" {
			o.name(p, anchor)
		}
	}
	if s.DynamicAnchor != "" {
		o.dynamic[s.DynamicAnchor] = append(o.dynamic[s.DynamicAnchor], p)
	}

	include := func(keyword, suffix string, inner *jsonschema.Schema) {
		if inner == nil {
			return
		}
		added := o.add(inner, p.base)
		p.inner["/"+keyword+suffix] = added
		if slices.Contains([]string{"not", "if", "then", "else", "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies"}, keyword) {
			p.alongside = append(p.alongside, added)
		}
	}
	for keyword, inner := range map[string]*jsonschema.Schema{
		"not": s.Not, "if": s.If, "then": s.Then, "else": s.Else, "contentSchema": s.ContentSchema,
		"items": s.Items, "additionalItems": s.AdditionalItems, "contains": s.Contains, "unevaluatedItems": s.UnevaluatedItems,
		"additionalProperties": s.AdditionalProperties, "propertyNames": s.PropertyNames, "unevaluatedProperties": s.UnevaluatedProperties,
	} {
		include(keyword, "", inner)
	}
	for keyword, list := range map[string][]*jsonschema.Schema{
		"allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf, "prefixItems": s.PrefixItems, "items": s.ItemsArray,
	} {
		for i, inner := range list {
			include(keyword, "/"+strconv.Itoa(i), inner)
		}
	}
	for keyword, byName := range map[string]map[string]*jsonschema.Schema{
		"$defs": s.Defs, "definitions": s.Definitions, "properties": s.Properties, "patternProperties": s.PatternProperties,
		"dependentSchemas": s.DependentSchemas, "dependencies": s.DependencySchemas,
	} {
		for name, inner := range byName {
			include(keyword, "/"+pointerEscapes.Replace(name), inner)
		}
	}
	return p
}

func (o *outline) name(p *part, anchor string) {
	at := address(p.base, anchor)
	o.named[at] = append(o.named[at], p)
}

func address(document *url.URL, anchor string) string {
	before, _, _ := strings.Cut(document.String(), "#")
	return before + "#" + anchor
}

// loops reports whether validating a value against p might never end.
func (o *outline) loops(p *part) bool {
	if p.following || p.ends {
		return !p.ends
	}
	p.following = true
	_, dynamicAnchor, _ := strings.Cut(p.DynamicRef, "#")
	p.ends = !slices.ContainsFunc(slices.Concat(p.alongside, o.targets(p, p.Ref), o.targets(p, p.DynamicRef), o.dynamic[dynamicAnchor]), o.loops)
	return !p.ends
}

// targets returns what a reference in from stands for.
func (o *outline) targets(from *part, reference string) (found []*part) {
	to, err := from.base.Parse(reference)
	if reference == "" || err != nil {
		return nil
	}
	_, fragment, _ := strings.Cut(reference, "#")
	fragment, _ = url.PathUnescape(fragment)
	if !strings.HasPrefix(fragment, "/") {
		return o.named[address(to, fragment)]
	}
	for _, p := range o.named[address(to, "")] {
		pointer := ""
		for step := range strings.SplitSeq(fragment[1:], "/") {
			if pointer += "/" + step; p.inner[pointer] != nil {
				p, pointer = p.inner[pointer], ""
			}
		}
		if pointer == "" {
			found = append(found, p)
		}
	}
	return found
}
