package policy

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (w *walker) statements(list []*syntax.Stmt, s scope) outcome {
	result := either(s)
	for _, stmt := range list {
		result = w.statement(stmt, result.any())
	}
	return result
}

// subshell walks what cannot change the scope around it.
func (w *walker) subshell(walk func()) {
	moves, assignments := w.moves, w.assignments
	walk()
	w.moves, w.assignments = moves, assignments
}

func (w *walker) statement(stmt *syntax.Stmt, s scope) outcome {
	if w.unsure || len(s.dirs) == 0 { // what looks unreachable is judged all the same
		s = lostScope()
	}
	if !w.descend() {
		return either(lostScope())
	}
	defer func() { w.depth-- }()
	for _, dir := range s.dirs {
		for _, redirect := range stmt.Redirs {
			w.redirect(redirect, s.in(dir))
		}
	}
	result := w.compound(stmt.Cmd, s)
	if len(stmt.Redirs) > 0 { // one that fails keeps the command from running
		result.failed = result.failed.or(s)
	}
	switch {
	case stmt.Background:
		return either(s)
	case stmt.Negated:
		return outcome{result.failed, result.ok}
	}
	return result
}

func (w *walker) compound(command syntax.Command, s scope) outcome {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		var sum outcome
		for _, dir := range s.dirs {
			result := w.call(c, s.in(dir))
			sum = outcome{sum.ok.or(result.ok), sum.failed.or(result.failed)}
		}
		return sum
	case *syntax.BinaryCmd:
		return w.binary(c, s)
	case *syntax.Block:
		return w.statements(c.Stmts, s)
	case *syntax.Subshell:
		w.subshell(func() { w.statements(c.Stmts, s) })
	case *syntax.IfClause:
		return either(w.branches(c, s))
	case *syntax.WhileClause:
		return either(w.loop(s, func(s scope) scope { return w.statements(c.Do, w.statements(c.Cond, s).any()).any() }))
	case *syntax.ForClause:
		return either(w.forLoop(c, s))
	case *syntax.CaseClause:
		return either(w.cases(c, s))
	case *syntax.TimeClause:
		if c.Stmt != nil {
			return w.statement(c.Stmt, s)
		}
	case *syntax.TestClause:
		for _, dir := range s.dirs {
			w.condition(c.X, s.in(dir))
		}
	case *syntax.ArithmCmd:
		return either(w.count(c.X, s))
	case *syntax.DeclClause:
		return either(w.declare(c, s))
	case *syntax.FuncDecl:
		w.note(unlisted, "it defines a function")
		w.unsure = true
		w.statement(c.Body, s)
	default:
		w.unknownSyntax(c, s)
		w.unsure = true
	}
	return either(s)
}

// unknownSyntax gives up on a node, but still looks for denied commands in it.
func (w *walker) unknownSyntax(node syntax.Node, s scope) {
	w.opaque("it uses " + w.quote(node))
	syntax.Walk(node, func(inner syntax.Node) bool {
		stmt, found := inner.(*syntax.Stmt)
		if found {
			w.statement(stmt, s)
		}
		return !found
	})
}

func (w *walker) binary(c *syntax.BinaryCmd, s scope) outcome {
	switch c.Op {
	case syntax.AndStmt:
		left := w.statement(c.X, s)
		right := w.statement(c.Y, left.ok.orIfUnreached(left.failed))
		return outcome{right.ok, right.failed.or(left.failed)}
	case syntax.OrStmt:
		left := w.statement(c.X, s)
		right := w.statement(c.Y, left.failed.orIfUnreached(left.ok))
		return outcome{right.ok.or(left.ok), right.failed}
	}
	w.subshell(func() {
		w.statement(c.X, s)
		if w.inputs[c.Y.Cmd] = (word{}); c.Op == syntax.Pipe {
			w.inputs[c.Y.Cmd] = w.fileList(c.X, c.Y, s)
		}
		w.statement(c.Y, s)
	})
	return either(s)
}

func (s scope) orIfUnreached(other scope) scope {
	if len(s.dirs) == 0 {
		return other
	}
	return s
}

func (w *walker) branches(c *syntax.IfClause, s scope) scope {
	condition := w.statements(c.Cond, s)
	then, otherwise := w.statements(c.Then, condition.ok.orIfUnreached(condition.failed)).any(), condition.failed
	if c.Else != nil {
		otherwise = w.branches(c.Else, otherwise.orIfUnreached(condition.ok))
	}
	return then.or(otherwise)
}

// loop walks a body that may run any number of times, and stop anywhere. If it
// changes the scope, it is walked again without knowing what it changed.
func (w *walker) loop(s scope, body func(scope) scope) scope {
	moves, assignments := w.moves, w.assignments
	body(s)
	if w.moves == moves && w.assignments == assignments {
		return s
	}
	if w.moves != moves {
		s.dirs = []string{""}
	}
	for textual := -1; textual != len(w.textual); body(s) {
		if textual = len(w.textual); w.assignments != assignments {
			s = w.forgetValues(s)
		}
	}
	return s
}

func (w *walker) forLoop(c *syntax.ForClause, s scope) scope {
	if counter, ok := c.Loop.(*syntax.CStyleLoop); ok {
		return w.loop(w.count(counter.Init, s), func(s scope) scope {
			w.count(counter.Post, s) // continue can skip any of the body
			s = w.statements(c.Do, w.count(counter.Cond, s)).any()
			return w.count(counter.Post, s)
		})
	}
	iteration, ok := c.Loop.(*syntax.WordIter)
	if !ok || c.Select {
		w.unsure = true
		w.unknownSyntax(c, s)
		return s
	}
	name := iteration.Name.Value
	w.checkVariable(name)
	var items []word
	for _, dir := range s.dirs {
		items = append(items, w.expandAll(iteration.Items, s.in(dir))...)
	}
	if len(items) == 0 {
		items = []word{{}}
	}
	s = w.loop(s, func(s scope) scope {
		for _, item := range items {
			w.statements(c.Do, s.with(name, item))
		}
		return s
	})
	w.assignments++
	w.textual[name] = true
	return s.without(name) // a loop without items leaves it as the environment had it
}

func (w *walker) cases(c *syntax.CaseClause, s scope) scope {
	w.value(c.Word, s)
	for _, item := range c.Items {
		for _, pattern := range item.Patterns {
			w.value(pattern, s)
		}
		s = s.or(w.statements(item.Stmts, s).any()) // an item may fall through to the next
	}
	return s
}

// condition judges [[ … ]], where an operand of -v or -eq is evaluated as arithmetic, which can run commands.
func (w *walker) condition(test syntax.TestExpr, s scope) {
	switch t := test.(type) {
	case *syntax.Word:
		w.value(t, s)
	case *syntax.ParenTest:
		w.condition(t.X, s)
	case *syntax.UnaryTest:
		operand, isWord := t.X.(*syntax.Word)
		switch op := t.Op.String(); {
		case !isWord || among("! -z -n", op):
			w.condition(t.X, s)
		case among(fileTests, op):
			w.path(s.dirs[0], w.value(operand, s), lists)
		default:
			w.unknownSyntax(t, s)
		}
	case *syntax.BinaryTest:
		for _, side := range []syntax.TestExpr{t.X, t.Y} {
			operand, isWord := side.(*syntax.Word)
			if !isWord || among("&& || == = != =~ < >", t.Op.String()) {
				w.condition(side, s)
			} else if value := w.value(operand, s); !value.isNumber() {
				w.opaque("it compares " + w.quote(side) + " as a number or a file")
			}
		}
	}
}

func (w *walker) redirect(r *syntax.Redirect, s scope) {
	descriptor := ""
	if r.N != nil {
		descriptor = r.N.Value
	}
	// /dev/stdout opens anew whatever descriptor 1 is, so it must never be a file that was opened to read.
	input := r.Op.String()[0] == '<'
	if descriptor != "" && (input && descriptor != "0" || !input && !among("1 2", descriptor)) {
		w.note(unlisted, "it opens the descriptor %s", descriptor)
	}
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		w.document(r, s)
		return
	case syntax.WordHdoc:
		w.value(r.Word, s)
		return
	}
	for _, target := range w.expand(r.Word, s) {
		switch {
		case r.Op == syntax.RdrIn:
			w.path(s.dirs[0], target, reads)
		case r.Op == syntax.DplOut && target.known && among("1 2 -", target.text):
		case r.Op == syntax.DplIn || r.Op == syntax.DplOut && target.known && isNumber(target.text):
			w.note(unlisted, "it copies the descriptor %s", w.quote(r.Word))
		case r.Op == syntax.DplOut && strings.ContainsAny(target.text, "$`~*?[<>"): // bash expands this word twice
			w.opaque("it redirects to " + w.quote(r.Word))
		case target.known && among("/dev/null /dev/stdout /dev/stderr", target.text) && r.Op != syntax.RdrInOut:
		default:
			w.note(unlisted, "it writes to %s", w.quote(r.Word))
			w.path(s.dirs[0], target, writes)
		}
	}
}

// document judges a here-document and returns its text.
func (w *walker) document(r *syntax.Redirect, s scope) word {
	written := w.text(r.Word)
	delimiter := strings.Trim(written, `'"\`)
	if !isName(strings.NewReplacer("-", "_", ".", "_").Replace(delimiter)) {
		w.opaque("it has a here-document that ends with " + w.quote(r.Word))
	}
	if !r.ClosePos.IsValid() { // bash may see an end that the parser has missed
		w.opaque("it has a here-document that never ends")
	}
	if r.Hdoc == nil {
		return known("")
	}
	var body field
	if delimiter != written {
		body.quoted(r.Hdoc.Lit())
	} else {
		w.doubleQuoted(&body, r.Hdoc.Parts, s)
	}
	// Bash can end a document sooner than the parser does: at "EOF)", inside a substitution, or after a continued line.
	early := 0
	for line := range strings.Lines(w.text(r.Hdoc)) {
		rest, found := strings.CutPrefix(strings.TrimLeft(line, "\t"), delimiter)
		if found && (rest == "\n" || strings.ContainsAny(rest, ")`")) || delimiter == written && strings.HasSuffix(line, "\\\n") {
			early++
		}
	}
	if early > 0 {
		w.opaque("it has a here-document whose end is unclear")
	}
	if r.Op == syntax.DashHdoc && strings.Contains(body.text, "\t") {
		return word{}
	}
	return body.word()
}
