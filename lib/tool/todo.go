package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentutils/lib/event"
)

// TodoItem is one step of the model's plan.
type TodoItem struct {
	Text   string `json:"text"`
	Status string `json:"status"`
}

// The values of TodoItem.Status.
const (
	TodoPending    = "pending"
	TodoInProgress = "in_progress"
	TodoDone       = "done"
)

const (
	todoName     = "todo"
	maxTodoItems = 100
)

type todoList struct {
	Items []TodoItem `json:"items"`
}

// Todo returns the tool that keeps the model's plan. It has no state: the latest call is the list.
func Todo() Tool {
	todo := Define(todoName, event.GroupNone,
		"Keep a plan for work of several steps. Send the whole list each time.",
		`{"type":"object","properties":{"items":{"type":"array","items":{"type":"object","properties":{"text":{"type":"string"},`+
			`"status":{"type":"string","enum":["pending","in_progress","done"]}},"required":["text","status"]}}},"required":["items"]}`,
		func(list todoList) (Plan, error) {
			if err := list.check(); err != nil {
				return Plan{}, err
			}
			open := slices.DeleteFunc(slices.Clone(list.Items), func(item TodoItem) bool { return item.Status == TodoDone })
			summary := fmt.Sprintf("%d of %d done", len(list.Items)-len(open), len(list.Items))
			return Plan{Action: event.Action{Summary: summary}, Run: func(context.Context) (Output, error) {
				return Output{Text: summary + "."}, nil
			}}, nil
		})
	todo.Parallel = true
	return todo
}

// check also puts the statuses in our words.
func (l todoList) check() error {
	if len(l.Items) > maxTodoItems {
		return fmt.Errorf("a list has at most %d items", maxTodoItems)
	}
	for i, item := range l.Items {
		if strings.TrimSpace(item.Text) == "" {
			return errors.New(`each item is {"text": …, "status": …}, with some text`)
		}
		switch item.Status {
		case TodoPending, TodoInProgress, TodoDone:
		case "":
			l.Items[i].Status = TodoPending
		case "completed": // the word that many models were trained on
			l.Items[i].Status = TodoDone
		default:
			return fmt.Errorf("a status is %s, %s or %s", TodoPending, TodoInProgress, TodoDone)
		}
	}
	return nil
}

// Todos returns the list that a call sets, or nil if it is not a valid call of the todo tool.
func Todos(call event.ToolCall) []TodoItem {
	var list todoList
	if call.Name != todoName || json.Unmarshal(call.Arguments, &list) != nil || list.check() != nil {
		return nil
	}
	return list.Items
}
