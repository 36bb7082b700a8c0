// Package tool holds what the model can do.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentutils/lib/event"
)

// Tool is one thing that the model can ask for.
type Tool struct {
	event.ToolSpec
	Group event.Group
	// Parallel lets its calls run beside other such calls of the same reply.
	Parallel bool
	// Prepare checks the arguments and says what the call would do. It changes
	// nothing, and its errors reveal nothing of a file, because the call is not
	// approved yet. They go to the model, so they say what to try.
	Prepare func(arguments json.RawMessage) (Plan, error)
}

// Plan is a call that is ready to be judged and run.
type Plan struct {
	// Action's Call is filled in by the loop, and so is its Group if empty.
	Action event.Action
	// Preview, if set, returns the diff that Run would make, or the error that it would meet.
	Preview func() (string, error)
	// Run does it. An error goes to the model as a failed result.
	Run func(ctx context.Context) (Output, error)
}

// Output is what a call gives the model.
type Output struct {
	Text   string
	Images []event.Image
	Failed bool              // it ran and did not succeed, as with a non-zero exit
	Diff   string            // for people
	Seen   map[string]string // see event.Message
}

// Define makes a tool whose arguments decode into A. It refuses calls that
// lack one of the schema's required properties or have one of the wrong type.
func Define[A any](name string, group event.Group, description, schema string, prepare func(A) (Plan, error)) Tool {
	return Tool{
		Name: name, Description: description, Schema: json.RawMessage(schema),
		Group:    group,
		Parallel: group == event.GroupRead,
		Prepare: func(arguments json.RawMessage) (Plan, error) {
			var args A
			if err := decode(arguments, schema, &args); err != nil {
				return Plan{}, fmt.Errorf("%w. Call %s again; its arguments are: %s", err, name, describe(schema))
			}
			return prepare(args)
		},
	}
}

func decode[A any](arguments json.RawMessage, schema string, into *A) error {
	for _, name := range gjson.Get(schema, "required").Array() {
		if gjson.GetBytes(arguments, name.Str).Type == gjson.Null {
			return fmt.Errorf("the argument %s is missing", name.Str)
		}
	}
	err := json.Unmarshal(arguments, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		article := "a"
		if wrong.Value == "array" || wrong.Value == "object" {
			article = "an"
		}
		name := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:] // without the structs around it
		return fmt.Errorf("the argument %s cannot be %s %s", name, article, wrong.Value)
	}
	return err
}

func describe(schema string) string {
	required := gjson.Get(schema, "required").Array()
	var parts []string
	gjson.Get(schema, "properties").ForEach(func(name, property gjson.Result) bool {
		kind := property.Get("type").Str
		if !slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str }) {
			kind += ", optional"
		}
		parts = append(parts, fmt.Sprintf("%s (%s)", name.Str, kind))
		return true
	})
	return strings.Join(parts, ", ")
}
