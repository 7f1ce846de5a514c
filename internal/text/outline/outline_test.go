package outline

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	. "understudy/internal/dev/testkit"
)

// TestSplice reads cases of three files: NAME, the code that a model gave, and what must come of it.
func TestSplice(t *testing.T) {
	cases, err := txtar.ParseFile("testdata/splice.txtar")
	Check(t, err)
	for i := 0; i < len(cases.Files); i += 3 {
		old, code, want := cases.Files[i], string(cases.Files[i+1].Data), string(cases.Files[i+2].Data)
		t.Run(old.Name, func(t *testing.T) {
			f, err := Parse(old.Name, string(old.Data))
			Check(t, err)
			got, err := f.Splice(code, Intent{SawAll: !strings.Contains(old.Name, "unseen"), Shown: f.Defs[:min(len(f.Defs), strings.Count(old.Name, "unseen"))], Asked: func(name string) bool { return name == "asked" }})
			if why, fails := strings.CutPrefix(want, "error: "); fails {
				WantError(t, err, strings.TrimSpace(why))
				return
			}
			Check(t, err)
			Equal(t, got, want)
		})
	}
}

func TestWhatDoesNotCloseHasNoOutline(t *testing.T) {
	for name, content := range map[string]string{"a.py": "x = 'a\n", "a.js": "f({)}\n", "a.rs": "fn f() {\n", "a.go": "package a\nfunc {}", "a.rb": ""} {
		_, err := Parse(name, content)
		Equal(t, err != nil, true)
	}
}

const pythonsBounds = `
import ast, glob, os, sys
def walk(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield f"{child.name} {min([child.lineno] + [d.lineno for d in child.decorator_list])} {child.end_lineno};"
        else:
            yield from walk(child)
for path in sorted(glob.glob(os.path.dirname(ast.__file__) + "/[a-f]*.py")):
    print(path, "".join(walk(ast.parse(open(path, "rb").read()))), sep="\t")
`

func TestPythonAgreesOnItsOwnLibrary(t *testing.T) {
	NeedPrograms(t, "python3")
	files := strings.Split(strings.TrimSuffix(Shell(t, "/", `python3 -c "$1"`, pythonsBounds), "\n"), "\n")
	Equal(t, len(files) > 20, true)
	for _, file := range files {
		path, want, _ := strings.Cut(file, "\t")
		content, err := os.ReadFile(path)
		Check(t, err)
		f, err := Parse(path, string(content))
		Check(t, err)
		var got strings.Builder
		for _, d := range f.Defs {
			if d.Kind == Function {
				fmt.Fprintf(&got, "%s %d %d;", d.Name, d.Start+1, d.End)
			}
		}
		Equal(t, path+got.String(), path+want)
	}
}

func FuzzSplice(f *testing.F) {
	cases, err := txtar.ParseFile("testdata/splice.txtar")
	Check(f, err)
	for i := 0; i < len(cases.Files); i += 3 {
		f.Add(cases.Files[i].Name, string(cases.Files[i].Data), string(cases.Files[i+1].Data))
	}
	f.Fuzz(func(t *testing.T, name, old, code string) {
		file, err := Parse(name, old)
		if err != nil {
			return
		}
		Equal(t, strings.TrimSuffix(file.Text(0, len(file.lines)), "\n"), strings.TrimSuffix(old, "\n"))
		_, _ = file.Splice(code, Intent{Asked: func(string) bool { return true }, Comments: true})
		_, _ = file.Splice(code, Intent{SawAll: true})
		_, _ = file.Mend(Mending{New: code}, file.Defs)
	})
}
