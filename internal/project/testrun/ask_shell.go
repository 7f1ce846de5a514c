package testrun

import (
	"context"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// script rewrites the commands of a shell script. Those in a loop or a function stay, since they may run many times.
func (a *asker) script(ctx context.Context, at place, source string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		a.others = true
		return source
	}
	s := &scriptEditor{asker: a, source: source}
	s.all(ctx, &at, file.Stmts)
	return s.edited.String() + source[s.copied:]
}

type scriptEditor struct {
	*asker
	source string
	edited strings.Builder
	copied uint // how much of source that stands for
}

func (s *scriptEditor) all(ctx context.Context, at *place, statements []*syntax.Stmt) {
	for _, one := range statements {
		s.statement(ctx, at, one)
	}
}

// statement leaves at as the next statement will find it.
func (s *scriptEditor) statement(ctx context.Context, at *place, statement *syntax.Stmt) {
	here := *at
	here.piped = here.piped || slices.ContainsFunc(statement.Redirs, takesOutput)
	here.optional = here.optional || statement.Negated || statement.Background
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		if w := s.wordsOf(command); w.at(0) == "exit" {
			at.optional = true
		} else {
			s.call(ctx, &here, statement, w)
		}
	case *syntax.BinaryCmd:
		s.pair(ctx, &here, command)
	case *syntax.Block:
		s.all(ctx, &here, command.Stmts)
	case *syntax.Subshell:
		s.all(ctx, new(here), command.Stmts)
	default:
		s.others, at.optional = true, true
	}
	at.dir = here.dir
}

func takesOutput(r *syntax.Redirect) bool {
	return r.Op == syntax.RdrAll || r.Op == syntax.AppAll || (r.Op == syntax.RdrOut || r.Op == syntax.AppOut) && (r.N == nil || r.N.Value == "1")
}

func (s *scriptEditor) pair(ctx context.Context, at *place, pair *syntax.BinaryCmd) {
	switch before := len(s.calls); pair.Op {
	case syntax.AndStmt:
		s.statement(ctx, at, pair.X)
		s.follow(before)
	case syntax.OrStmt:
		at.optional = true
		s.statement(ctx, at, pair.X)
	default:
		s.statement(ctx, &place{dir: at.dir, piped: true, optional: at.optional, depth: at.depth}, pair.X)
	}
	s.statement(ctx, at, pair.Y)
}

func (s *scriptEditor) call(ctx context.Context, at *place, statement *syntax.Stmt, w words) {
	if len(w) == 0 {
		return
	}
	if w.at(0) == "cd" {
		at.dir = folderAfter(at.dir, w[1:])
		return
	}
	args := statement.Cmd.(*syntax.CallExpr).Args
	start, end := args[0].Pos().Offset(), args[len(args)-1].End().Offset()
	if slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool { return start < r.Pos().Offset() && r.Pos().Offset() < end }) {
		s.others = true
		return
	}
	if rewritten := s.command(ctx, *at, w); !slices.Equal(rewritten, w) {
		s.edited.WriteString(s.source[s.copied:start] + rewritten.script())
		s.copied = end
	}
}

// folderAfter returns where cd goes with these arguments, or "" if that is not known.
func folderAfter(dir string, args words) string {
	switch {
	case len(args) != 1 || args[0].expands:
		return ""
	case path.IsAbs(args.at(0)):
		return args.at(0)
	case dir == "":
		return ""
	}
	return path.Join(dir, args.at(0))
}

func (s *scriptEditor) wordsOf(call *syntax.CallExpr) (w words) {
	for _, arg := range call.Args {
		one := word{source: s.source[arg.Pos().Offset():arg.End().Offset()]}
		if one.value, one.expands = valueOf(arg.Parts, `\*?[~`); one.expands {
			one.value = one.source
		}
		w = append(w, one)
	}
	return w
}

// valueOf drops quotes. special is the characters that a shell would act on where the parts stand.
func valueOf(parts []syntax.WordPart, special string) (value string, expands bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			value, expands = value+part.Value, expands || strings.ContainsAny(part.Value, special)
		case *syntax.SglQuoted:
			value, expands = value+part.Value, expands || part.Dollar
		case *syntax.DblQuoted:
			inner, innerExpands := valueOf(part.Parts, `\`)
			value, expands = value+inner, expands || innerExpands
		default:
			return "", true
		}
	}
	return value, expands
}
