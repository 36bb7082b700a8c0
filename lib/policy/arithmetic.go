package policy

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// someNumber is a number that is only known when the line runs.
func someNumber() word { return word{single: true, number: true} }

func isNumber(text string) bool { return text != "" && strings.Trim(text, digits) == "" }

func (a word) isNumber() bool { return a.number || a.known && isNumber(a.text) }

// isPlainSum reports whether arithmetic has only numbers in it. Bash evaluates
// any other value of a variable in its turn, and a[$(…)] there runs a command.
func (w *walker) isPlainSum(expression syntax.ArithmExpr, s scope) bool {
	switch e := expression.(type) {
	case nil:
		return true
	case *syntax.ParenArithm:
		return w.isPlainSum(e.X, s)
	case *syntax.UnaryArithm:
		return e.Op != syntax.Inc && e.Op != syntax.Dec && w.isPlainSum(e.X, s)
	case *syntax.BinaryArithm:
		return !assigns(e) && w.isPlainSum(e.X, s) && w.isPlainSum(e.Y, s)
	case *syntax.Word:
		text := w.text(e)
		return isNumber(text) || s.vars[strings.TrimPrefix(text, "$")].isNumber()
	}
	return false
}

func assigns(e *syntax.BinaryArithm) bool {
	return strings.HasSuffix(e.Op.String(), "=") && !among("== != <= >=", e.Op.String())
}

// count judges the arithmetic of (( … )), which may set one variable, as in i=0 or i++.
func (w *walker) count(expression syntax.ArithmExpr, s scope) scope {
	var target syntax.ArithmExpr
	plain := w.isPlainSum(expression, s)
	if e, ok := expression.(*syntax.UnaryArithm); ok && !plain {
		target, plain = e.X, w.isPlainSum(e.X, s)
	}
	if e, ok := expression.(*syntax.BinaryArithm); ok && assigns(e) {
		target, plain = e.X, w.isPlainSum(e.Y, s) && (e.Op == syntax.Assgn || w.isPlainSum(e.X, s))
	}
	switch {
	case plain && target == nil:
	case plain && isName(w.text(target)):
		return w.set(w.text(target), someNumber(), s)
	default:
		w.unknownSyntax(expression, s)
		w.unsure = true
	}
	return s
}
