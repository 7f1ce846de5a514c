//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/tiktoken-go/tokenizer"

	. "understudy/internal/dev/testclient"
	"understudy/internal/model/modeltest"
)

const fact = "ERROR the disk sdq7 is full"

// writeLog writes a log in which no two lines fold, with the fact at a share of its length. It returns the fact's line.
func writeLog(root string, size int, share float64) (line int) {
	random, at := rand.New(rand.NewPCG(1, uint64(size))), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var b strings.Builder
	for n := 1; b.Len() < size || line == 0; n++ {
		if at = at.Add(time.Second); line == 0 && float64(b.Len()) >= share*float64(size) {
			line = n
			fmt.Fprintf(&b, "%s %s\n", at.Format(time.RFC3339), fact)
		} else {
			fmt.Fprintf(&b, "%s INFO served GET /orders/%d for the customer in %d ms\n", at.Format(time.RFC3339), random.IntN(1e6), random.IntN(900))
		}
	}
	Check(os.WriteFile(root+"/app.log", []byte(b.String()), 0o644))
	return line
}

// summarized reads the log on a new server with an empty cache.
func summarized(root, arguments string, env ...string) (_ result, took time.Duration, grownMB float64) {
	Check(os.RemoveAll(scratch + "/state/replies"))
	s := serve(root, env...)
	defer s.Stop()
	s.run("true")
	time.Sleep(pause)
	before, began := s.Megabytes("VmRSS"), time.Now()
	r := s.call("summarize", `{"path":"app.log"`+arguments+`}`)
	return r, time.Since(began), s.Megabytes("VmHWM") - before
}

// ownCost returns the median time of three readings on a scripted model, and the most that the server grew.
func ownCost(root string, size int, arguments, env string) (ms, mb float64) {
	writeLog(root, size, 0.5)
	ms = medians(3, func() time.Duration {
		_, took, grown := summarized(root, arguments, env)
		mb = max(mb, grown)
		return took
	})[0]
	return ms, mb
}

func benchReading() {
	root, models := repository(10), modeltest.Answering(modeltest.Finder(fact))
	defer models.Close()
	scripted := "OLLAMA_HOST=" + models.URL

	const places = 11
	found := 0
	for i := range places {
		line := writeLog(root, 10e6, float64(i)/(places-1))
		if r, _, _ := summarized(root, "", scripted); len(r.Summaries[0].Citations) == 1 && r.Summaries[0].Citations[0].Line == line {
			found++
		}
	}
	fmt.Printf("| a fact in a 10 MB log, on a scripted model | cited at %d of %d places | | all | %s |\n", found, places, verdict(found == places))

	smallMs, smallMB := ownCost(root, 5e6, "", scripted)
	largeMs, largeMB := ownCost(root, 50e6, "", scripted)
	compare("read 50 MB, on a scripted model", largeMs, "5 MB", smallMs, "within 12 times", smallMs*12)
	fmt.Printf("| growth of the server for that | %.0f MB | 5 MB: %.0f MB | within 12 times | %s |\n", largeMB, smallMB, verdict(largeMB <= smallMB*12))

	writeLog(root, 200e3, 0.5)
	r, _, _ := summarized(root, "", scripted)
	resultTokens("200 KB, on a scripted model", r)

}

// benchRealReading holds the pipeline's own time against a real model's.
func benchRealReading() {
	root, models := repository(10), modeltest.Answering(modeltest.Finder(fact))
	defer models.Close()
	const smallContext = `,"num_ctx":4096` // which every model has
	ownMs, _ := ownCost(root, *realKB*1000, smallContext, "OLLAMA_HOST="+models.URL)
	work := fmt.Sprintf("read %d KB, on a scripted model", *realKB)
	if *realModel == "" {
		compare(work, ownMs, "a real model", 0, "under 1%", 0)
		return
	}
	r, took, _ := summarized(root, fmt.Sprintf(`,"model":%q`, *realModel)+smallContext)
	compare(work, ownMs, *realModel, took.Seconds()*1000, "under 1%", took.Seconds()*10)
	resultTokens(fmt.Sprintf("%d KB, from %s", *realKB, *realModel), r)
}

func resultTokens(of string, r result) {
	tokens := Must(Must(tokenizer.Get(tokenizer.O200kBase)).Count(r.text))
	fmt.Printf("| the summary of %s | %d tokens | | under 500 | %s |\n", of, tokens, verdict(tokens < 500))
}
