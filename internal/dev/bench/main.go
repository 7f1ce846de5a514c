//go:build linux

// Bench measures the speed targets side by side with their peers; docs/measurements.md gives the method.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	. "understudy/internal/dev/testclient"
)

var (
	binary    = flag.String("binary", "bin/understudy", "the understudy to measure")
	only      = flag.String("only", "", "run the parts that match: true, tracked, history, docker, large, projects, caches, commit, server, output, step, reading, real, search, ignore, stale, load, digest, bytes, merge, diff, depth, shell, vast, sandbox, gateway, many, page, pods")
	rounds    = flag.Int("rounds", 21, "samples of each quick measurement")
	realModel = flag.String("model", "", "a `MODEL` of the Ollama at OLLAMA_HOST, for the rows that need a real one")
	realKB    = flag.Int("model-kb", 200, "the size of the log that it reads")
	history   = flag.String("history", "", "a git repository, `DIR`, of 10,000 commits or more; only a clone of it is changed, and its merges are made again")
	clones    = flag.String("clones", "", "a `DIR` that has the clones for the part bytes, or is to keep them")
	pageless  = flag.String("pageless", "", "for the part page, the absolute path of a `BINARY` that was built without internal/web")
	verbose   = flag.Bool("v", false, "print each call of the part bytes, and its result")
	scratch   string
)

func main() {
	var projects []string
	flag.Func("project", "`DIR=COMMAND`: a project whose tests to time; may be repeated", func(s string) error {
		projects = append(projects, s)
		return nil
	})
	flag.Parse()
	log.SetFlags(0)
	*binary = Must(filepath.Abs(*binary))
	scratch = Must(os.MkdirTemp("/var/tmp", "understudy-bench-"))
	defer os.RemoveAll(scratch)
	*clones = Must(filepath.Abs(cmp.Or(*clones, scratch)))

	fmt.Printf("| work | measured | against | target | |\n|---|---|---|---|---|\n")
	for _, part := range []struct {
		name string
		run  func()
	}{
		{"true", benchTrue}, {"tracked", benchTracked}, {"history", benchHistory},
		{"docker", benchDocker}, {"large", benchLarge}, {"projects", func() { benchProjects(projects) }},
		{"caches", benchCaches}, {"commit", benchCommit}, {"server", benchServer}, {"output", benchOutput}, {"step", benchStep}, {"reading", benchReading}, {"real", benchRealReading},
		{"search", benchSearch}, {"ignore", benchIgnore}, {"stale", benchStale}, {"load", benchLoad}, {"digest", benchDigest}, {"bytes", benchBytes},
		{"merge", benchMerge}, {"diff", benchDiff}, {"depth", benchDepth},
		{"shell", benchShell}, {"vast", benchLargeShell}, {"sandbox", benchSandbox}, {"gateway", benchGateway}, {"many", benchMany},
		{"page", benchPage}, {"pods", benchPods},
	} {
		if regexp.MustCompile(*only).MatchString(part.name) {
			part.run()
		}
	}
}

// sample takes one measurement. A nil sample is a peer that is absent.
type sample func() time.Duration

func timed(work func()) sample {
	return func() time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
}

// pause lets the work that a sample left behind end before the next, as it does between an agent's calls.
var pause = 200 * time.Millisecond

// medians takes the samples in turn, n times after one round of warm-up, and returns milliseconds.
func medians(n int, samples ...sample) []float64 {
	taken := make([][]time.Duration, len(samples))
	for range n + 1 {
		for i, s := range samples {
			if s != nil {
				time.Sleep(pause)
				taken[i] = append(taken[i], s())
			}
		}
	}
	result := make([]float64, len(samples))
	for i, times := range taken {
		if times != nil {
			result[i] = slices.Sorted(slices.Values(times[1:]))[n/2].Seconds() * 1000
		}
	}
	return result
}

// compare prints a row whose target is a time of at most bound. A peer of zero was not measured.
func compare(work string, ours float64, peer string, theirs float64, target string, bound float64) {
	if theirs == 0 {
		fmt.Printf("| %s | %.1f ms | %s: absent | %s | not measured |\n", work, ours, peer, target)
		return
	}
	fmt.Printf("| %s | %.1f ms | %s: %.1f ms | %s | %s |\n", work, ours, peer, theirs, target, verdict(ours <= bound))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "missed"
}
