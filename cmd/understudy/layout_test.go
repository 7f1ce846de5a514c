package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"understudy/internal/dev/testkit"
)

// bans are the import directions: no package that matches the first may import one that matches the second, unless the third.
var bans = [][3]string{
	{`^(executor|policy|gpu|images)`, `^understudy/(internal|mcp)`, `^understudy/internal/(bounded|deadline|engine|gitrepo|inode|nolink|output|panics|search|testkit|text)$`},
	{`^(policy|gpu)`, `^understudy/executor`, `^$`},
	{`^(executor|policy|gpu|images|internal|cmd)`, `modelcontextprotocol`, `^$`},
	{`^(executor|policy|gpu|images|internal|mcp)`, `^understudy/internal/cli$`, `^$`},
}

func TestLayout(t *testing.T) {
	source := os.DirFS("../..")
	if _, err := fs.Stat(source, "go.mod"); err != nil {
		t.Skip("the test was moved away from the source")
	}
	described := map[string]bool{}
	testkit.Check(t, fs.WalkDir(source, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			return err
		}
		dir := path.Dir(name)
		described[dir] = described[dir] || file.Doc != nil
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			banned := imported == "understudy/mcp" && dir != "internal/cli" ||
				imported == "understudy/internal/dev/testclient" && dir != "internal/bench" && dir != "internal/soak" // it runs commands on the host
			for _, ban := range bans {
				matches := func(i int, s string) bool { return regexp.MustCompile(ban[i]).MatchString(s) }
				banned = banned || matches(0, dir) && matches(1, imported) && !matches(2, imported)
			}
			if banned {
				t.Errorf("%s imports %s", name, imported)
			}
		}
		return nil
	}))
	for dir, hasComment := range described {
		if !hasComment {
			t.Errorf("no comment says what the package in %s is for", dir)
		}
	}
}
