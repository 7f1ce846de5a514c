// Reviewtrial measures `understudy review` on the history of three public projects. It runs their
// tests on this machine, outside any container. docs/measurements.md has the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

var (
	dir    = flag.String("dir", filepath.Join(must(os.UserCacheDir()), "understudy-review-trial"), "where the clones and the reports are kept")
	binary = flag.String("bin", "bin/understudy", "the program to measure")
	model  = flag.String("model", "", "the model, for the part `model`")
	hosts  = flag.String("hosts", "", "the package registries, with commas between, for a review that asks for an install")
	only   = flag.String("only", "", "one project's name")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	parts := map[string]func([]*project){"checks": tryChecks, "speed": trySpeed, "model": tryModel}
	part := parts[flag.Arg(0)]
	if part == nil {
		log.Fatal("usage: reviewtrial [flags] checks|speed|model")
	}
	*binary, *dir = must(filepath.Abs(*binary)), must(filepath.Abs(*dir))
	check(os.MkdirAll(filepath.Join(*dir, "reports"), 0o755))
	var chosen []*project
	for _, p := range projects {
		if *only == "" || *only == p.name() {
			p.prepare()
			chosen = append(chosen, p)
		}
	}
	part(chosen)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func say(format string, args ...any) { fmt.Printf(format+"\n", args...) }
