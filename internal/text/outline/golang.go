package outline

import (
	"cmp"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
)

// parseGo takes declarations with no package clause too.
func parseGo(content string) (*token.FileSet, *ast.File, error) {
	files := token.NewFileSet()
	if _, err := parser.ParseFile(files, "", content, parser.PackageClauseOnly); err != nil {
		content = "package p;" + content
	}
	file, err := parser.ParseFile(files, "", content, parser.ParseComments)
	return files, file, err
}

func goDefs(content string) (defs []Def, err error) {
	files, file, err := parseGo(content)
	if err != nil {
		return nil, err
	}
	lineOf := func(at token.Pos) int { return files.PositionFor(at, false).Line - 1 }
	for _, decl := range file.Decls {
		d, doc := describeGo(decl)
		d.Doc, d.Start, d.Head, d.End = lineOf(decl.Pos()), lineOf(decl.Pos()), lineOf(decl.Pos()), lineOf(decl.End())+1
		if doc != nil {
			d.Doc = lineOf(doc.Pos())
		}
		defs = append(defs, d)
	}
	return defs, nil
}

// describeGo names a group of declarations by its first.
func describeGo(decl ast.Decl) (Def, *ast.CommentGroup) {
	if function, ok := decl.(*ast.FuncDecl); ok {
		d := Def{Kind: Function, Name: function.Name.Name}
		if function.Recv.NumFields() > 0 {
			d.Parent, _, _ = strings.Cut(strings.TrimPrefix(types.ExprString(function.Recv.List[0].Type), "*"), "[")
		}
		return d, function.Doc
	}
	group := decl.(*ast.GenDecl)
	var names []string
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				names = append(names, name.Name)
			}
		case *ast.TypeSpec:
			names = append(names, spec.Name.Name)
		}
	}
	if len(names) == 0 {
		return Def{Kind: Import}, group.Doc
	}
	return Def{Kind: Value, Name: names[0], Others: strings.Join(names[1:], " ")}, group.Doc
}

// mendGoImports adds those of the code that the new content uses, and drops those that only the old one did. Go refuses either fault.
func mendGoImports(old, code, content string) (string, error) {
	_, before, oldErr := parseGo(old)
	_, given, codeErr := parseGo(code)
	files, file, err := parseGo(content)
	if err := cmp.Or(oldErr, codeErr, err); err != nil {
		return "", err
	}
	changed := false
	for _, spec := range slices.Concat(given.Imports, before.Imports) {
		path, _ := strconv.Unquote(spec.Path.Value) // it was parsed
		alias := cmp.Or(spec.Name, &ast.Ident{}).Name
		name := cmp.Or(alias, path[strings.LastIndexByte(path, '/')+1:])
		switch was, is := selectsFrom(before, name), selectsFrom(file, name); {
		case is && !was:
			changed = astutil.AddNamedImport(files, file, alias, path) || changed
		case was && !is:
			changed = astutil.DeleteNamedImport(files, file, alias, path) || changed
		}
	}
	if !changed {
		return content, nil
	}
	var b strings.Builder
	err = format.Node(&b, files, file)
	return b.String(), err
}

func selectsFrom(file *ast.File, name string) bool {
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if from, ok := selector.X.(*ast.Ident); ok && from.Name == name && from.Obj == nil {
				return true
			}
		}
	}
	return false
}
