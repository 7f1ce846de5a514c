package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"understudy/executor/embedded"
	"understudy/internal/dev/testkit"
	"understudy/internal/forge/forgetest"
	"understudy/internal/model/modeltest"
)

func TestMain(m *testing.M) {
	embedded.Init()
	testscript.Main(m, map[string]func(){"understudy": main})
}

// TestScripts runs the real binary. Each script starts in its folder "project", beside an empty home.
func TestScripts(t *testing.T) {
	testkit.NeedContainers(t)
	testkit.NeedPrograms(t, "git", "script")
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T()
			env.Cd = filepath.Join(env.WorkDir, "project")
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("DOCKER_HOST", "unix://"+filepath.Join(env.WorkDir, "no-engine"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			testkit.Tree{"project": testkit.Folder, "home": testkit.Folder}.Write(t, env.WorkDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": startModel, "capture": capture, "engine": useEngine, "github": startGitHub, "fixture": copyFixture, "files": serveFiles, "need": needPrograms,
		},
	})
}

// model [FILE] points OLLAMA_HOST at a scripted model, whose turns are the lines of FILE.
func startModel(ts *testscript.TestScript, _ bool, args []string) {
	var script []modeltest.Turn
	for _, file := range args {
		for line := range strings.Lines(ts.ReadFile(file)) {
			script = append(script, modeltest.Turn{})
			ts.Check(json.Unmarshal([]byte(line), &script[len(script)-1]))
		}
	}
	server := modeltest.Start(script...)
	ts.Defer(server.Close)
	ts.Setenv("OLLAMA_HOST", server.URL)
}

// github N points GITHUB_API_URL at a server whose o/r has so many pull requests, merged an hour apart.
func startGitHub(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	server := forgetest.Start(n)
	ts.Defer(server.Close)
	ts.Setenv("GITHUB_API_URL", server.URL)
}

// files NAME DIR serves a folder on loopback, and sets a variable to the address.
func serveFiles(ts *testscript.TestScript, _ bool, args []string) {
	server := httptest.NewServer(http.FileServer(http.Dir(ts.MkAbs(args[1]))))
	ts.Defer(server.Close)
	ts.Setenv(args[0], server.Listener.Addr().String())
}

// need PROGRAM… skips the script where one is absent.
func needPrograms(ts *testscript.TestScript, _ bool, programs []string) {
	testkit.NeedPrograms(ts.Value(testKey{}).(testing.TB), programs...)
}

// engine points DOCKER_HOST at the tests' engine, and sets IMAGE.
func useEngine(ts *testscript.TestScript, _ bool, _ []string) {
	if os.Getenv("TEST_DOCKER_HOST") == "" {
		testkit.Absent(ts.Value(testKey{}).(testing.TB), "TEST_DOCKER_HOST names no engine to test on; see .ci/engines")
	}
	ts.Setenv("DOCKER_HOST", os.Getenv("TEST_DOCKER_HOST"))
	ts.Setenv("IMAGE", os.Getenv("TEST_DOCKER_IMAGE"))
}

type testKey struct{}

// capture NAME FILE PATTERN sets a variable to the pattern's group. FILE may be stdout or stderr.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + os.Expand(args[2], ts.Getenv)).FindStringSubmatch(ts.ReadFile(args[1]))
	if match == nil {
		ts.Fatalf("no match for %s", args[2])
	}
	ts.Setenv(args[0], match[1])
}

// fixture NAME copies a file of testdata, such as an archive, to the working directory.
func copyFixture(ts *testscript.TestScript, _ bool, args []string) {
	content, err := os.ReadFile(filepath.Join("testdata", args[0]))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), content, 0o644))
}
