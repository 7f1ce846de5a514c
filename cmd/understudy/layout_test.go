package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "understudy/internal/dev/testkit"
)

// ban says that no package that matches from may reach one that matches to, unless that matches but.
type ban struct {
	from, to, but string
	except        string // packages that match from, and are free of the ban
	direct        bool   // only an import in the package's own files counts
	why           string
}

const (
	base    = `^understudy/(executor|policy|gpu|images)`
	helpers = `^understudy/internal/(sys|text)(/|$)`
)

var bans = []ban{
	{
		from: base, except: `(test|/suite)$`, to: `^understudy/(internal|mcp)`, but: helpers,
		why: "the container and the policy know of no feature",
	},
	{from: `^understudy/internal/config$`, to: `^understudy/(internal|mcp)`, but: helpers, why: "the config is plain data"},
	{from: helpers, to: `^understudy/`, but: helpers, why: "helpers stand under all else"},
	{from: base + `|^understudy/internal/config$`, to: `sqlite`, why: "only the state has a database"},
	{from: `^understudy/(policy|gpu)`, to: `^understudy/executor`, why: "they are asked before there is a container"},
	{from: `^understudy/`, except: `^understudy/mcp$`, to: `modelcontextprotocol`, direct: true, why: "only mcp speaks MCP"},
	{
		from: `^understudy/`, except: `^understudy/(cmd|mcp|internal/(app|cli|web|dev))`, to: `^understudy/(mcp|internal/cli|internal/web|internal/app)`,
		why: "only a front end starts from the app",
	},
	{from: `^understudy/`, except: `^understudy/internal/dev/`, to: `/dev/testclient$`, why: "it runs commands on the host"},
	{
		from: `^understudy/(mcp|internal/cli|internal/web)`, to: `^understudy/(internal/state|executor/(backends|engine|docker))$`, direct: true,
		why: "a front end only translates",
	},
}

// source is the project's packages, without their tests, for every system at once.
type source struct {
	imports   map[string][]string
	described map[string]bool
}

func readSource(t *testing.T) source {
	root := os.DirFS("../..")
	if _, err := fs.Stat(root, "go.mod"); err != nil {
		t.Skip("the test was moved away from the source")
	}
	s := source{imports: map[string][]string{}, described: map[string]bool{}}
	Check(t, fs.WalkDir(root, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil {
			return err
		}
		pkg := "understudy/" + path.Dir(name)
		s.described[pkg] = s.described[pkg] || file.Doc != nil
		for _, spec := range file.Imports {
			s.imports[pkg] = append(s.imports[pkg], strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	}))
	return s
}

// reach returns each package that pkg imports at any depth, with a shortest chain of imports to it.
func (s source) reach(pkg string) map[string][]string {
	chains := map[string][]string{pkg: {pkg}}
	for queue := []string{pkg}; len(queue) > 0; queue = queue[1:] {
		for _, next := range s.imports[queue[0]] {
			if chains[next] == nil {
				chains[next] = append(slices.Clone(chains[queue[0]]), next)
				queue = append(queue, next)
			}
		}
	}
	delete(chains, pkg)
	return chains
}

func matcher(pattern string) func(string) bool {
	if pattern == "" {
		return func(string) bool { return false }
	}
	return regexp.MustCompile(pattern).MatchString
}

func TestImportsPointInward(t *testing.T) {
	s := readSource(t)
	for _, b := range bans {
		binds, spares := matcher(b.from), matcher(b.except)
		forbids, allows := matcher(b.to), matcher(b.but)
		for pkg := range s.imports {
			if !binds(pkg) || spares(pkg) {
				continue
			}
			for reached, chain := range s.reach(pkg) {
				if forbids(reached) && !allows(reached) && (!b.direct || len(chain) == 2) {
					t.Errorf("%s: %s", b.why, strings.Join(chain, " → "))
				}
			}
		}
	}
}

// folderOf returns the folder directly under internal/ that holds a package, or "".
func folderOf(pkg string) string {
	rest, isInternal := strings.CutPrefix(pkg, "understudy/internal/")
	if !isInternal {
		return ""
	}
	folder, _, _ := strings.Cut(rest, "/")
	return folder
}

func TestNoTwoFoldersImportEachOther(t *testing.T) {
	s := readSource(t)
	uses := map[[2]string]string{}
	for pkg := range s.imports {
		isForTests := strings.HasSuffix(pkg, "test")
		for reached, chain := range s.reach(pkg) {
			if from, to := folderOf(pkg), folderOf(reached); from != "" && to != "" && from != to && !isForTests {
				uses[[2]string{from, to}] = strings.Join(chain, " → ")
			}
		}
	}
	for pair, chain := range uses {
		if back := uses[[2]string{pair[1], pair[0]}]; back != "" && pair[0] < pair[1] {
			t.Errorf("%s, but %s", chain, back)
		}
	}
}

func TestEveryFolderSaysWhatBelongsThere(t *testing.T) {
	s := readSource(t)
	folders := map[string]bool{}
	for pkg, described := range s.described {
		if !described {
			t.Errorf("no comment says what %s is for", pkg)
		}
		if folder := folderOf(pkg); folder != "" {
			folders[folder] = true
		}
	}
	for folder := range folders {
		if !s.described["understudy/internal/"+folder] {
			t.Errorf("no package comment says what belongs in internal/%s", folder)
		}
	}
	if len(folders) > 18 {
		t.Errorf("internal/ has %d folders; put a new package under the one whose job it is", len(folders))
	}
}
