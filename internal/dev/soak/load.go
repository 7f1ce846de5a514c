//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "understudy/internal/dev/testclient"
	"understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
)

const (
	clients = 16
	life    = 20 * time.Second // of what the state keeps, so that a soak spans many collections
)

// gauge is something that must not grow with use, by more than slack.
type gauge struct {
	name  string
	slack float64
	read  func() float64
}

// soakLoad has many clients make mixed calls, and compares the server at rest after a fifth of them with the same after all.
func soakLoad(p project) {
	models := modeltest.Answering(scriptedModel)
	defer models.Close()
	p.configure(fmt.Sprintf("providers: {local: {type: ollama, base_url: %q}}\nhttp: {rate_limit_per_min: 0}\nlimits: {stage_ttl_s: %g, max_state_bytes: 256KiB}\nsandbox: {image: %q}\n", models.URL, life.Seconds(), *image))
	testkit.Tree{".env": "KEY=1", "hay.txt": "needle\n", "Makefile": "test:\n\t@echo TAP version 13; echo ok 1 - it works\n"}.Write(fatal{}, p.root)
	stderr := Must(os.Create(p.dir + "/stderr"))
	defer stderr.Close()
	server := OnHTTP(p.command("serve", "--http=127.0.0.1:0"), stderr)
	ui := startPage(p)

	var made atomic.Int64
	var written writes
	var crowd []*client
	for i := range clients {
		crowd = append(crowd, &client{project: p, server: server, ui: ui, random: newRandom(i + 1), made: &made, writes: &written, name: fmt.Sprint("c", i)})
		testkit.Tree{crowd[i].name: "first\n"}.Write(fatal{}, p.root)
	}
	gauges, busy := gaugesOf(server, ui, p), time.Duration(0)
	readings := make([][]float64, len(gauges))
	for _, total := range []int{*calls / 5, *calls} {
		began := time.Now()
		var all sync.WaitGroup
		for _, c := range crowd {
			all.Go(func() {
				for made.Load() < int64(total) {
					c.errand()
				}
			})
		}
		all.Wait()
		busy += time.Since(began)
		crowd[0].sandbox() // those that were open together left a copy of the project each, which the next one removes
		server.HangUp()
		time.Sleep(life * 5 / 2)
		for i, g := range gauges {
			readings[i] = append(readings[i], g.read())
		}
	}
	peak := server.Megabytes("VmHWM")
	server.Stop()
	ui.stop()

	fmt.Printf("%d calls from %d clients in %v, each with its own answer. The server's memory peaked at %.0f MB.\n\n", made.Load(), clients, busy.Round(time.Second), peak)
	fmt.Printf("| at rest | after a fifth | after all |\n|---|---|---|\n")
	var grown []string
	for i, g := range gauges {
		fmt.Printf("| %s | %.3g | %.3g |\n", g.name, readings[i][0], readings[i][1])
		if readings[i][1] > readings[i][0]+g.slack {
			grown = append(grown, g.name)
		}
	}
	testkit.Equal(fatal{}, grown, nil)
	for _, left := range Must(filepath.Glob(p.state + "/containers/*/*")) {
		testkit.Equal(fatal{}, filepath.Base(left), "frozen")
	}
	for line := range strings.Lines(string(Must(os.ReadFile(stderr.Name())))) {
		if !strings.Contains(line, "past limits.max_state_bytes") {
			log.Panicf("the server said: %s", line)
		}
	}
}

func gaugesOf(server *Server, ui *page, p project) []gauge {
	gauges := []gauge{
		{"memory, in MB", 30, func() float64 { return server.Megabytes("VmRSS") }},
		{"descriptors, but the database's", 0, func() float64 { return descriptors(server.Process, false) }},
		{"descriptors of the database", clients, func() float64 { return descriptors(server.Process, true) }}, // SQLite keeps as many as were ever in use at once
		{"goroutines", 0, func() float64 { return goroutines(server) }},
		{"mounts", 0, func() float64 { return float64(bytes.Count(Must(os.ReadFile(server.Path("mountinfo"))), []byte("\n"))) }},
		{"processes", 0, func() float64 { return float64(family(server.Process)) }},
		{"files in the state", 0, func() float64 { files, _ := sizeOf(p.state); return float64(files) }},
		{"the state, in MB", 8, func() float64 { _, size := sizeOf(p.state); return float64(size) / 1e6 }}, // SQLite keeps so much to reuse
		{"the page's memory, in MB", 30, func() float64 { return ui.Megabytes("VmRSS") }},
		{"the page's descriptors, but the database's", 0, func() float64 { return descriptors(ui.Process, false) }},
	}
	if *image == "" {
		return gauges
	}
	return append(gauges, gauge{"the engine's containers", 0, inEngine("ps", "-aq")}, gauge{"its volumes", 0, inEngine("volume", "ls", "-q")}, gauge{"its images", 0, inEngine("images", "-aq")})
}

func inEngine(listing ...string) func() float64 {
	return func() float64 {
		return float64(bytes.Count(Must(exec.Command("docker", listing...).Output()), []byte("\n")))
	}
}

func descriptors(server Process, ofDatabase bool) (n float64) {
	for _, link := range Must(filepath.Glob(server.Path("fd/*"))) {
		if target, err := os.Readlink(link); err == nil && strings.Contains(target, "state.db") == ofDatabase {
			n++
		}
	}
	return n
}

func goroutines(server *Server) float64 {
	r := Must(http.NewRequest(http.MethodGet, strings.TrimSuffix(server.URL, "mcp")+"metrics", nil))
	server.Authorize(r)
	r.Close = true
	answer, err := http.DefaultClient.Do(r)
	Check(err)
	defer answer.Body.Close()
	count := regexp.MustCompile(`(?m)^go_goroutines (\d+)`).FindSubmatch(Must(io.ReadAll(answer.Body)))[1]
	return Must(strconv.ParseFloat(string(count), 64))
}

func family(p Process) int {
	n := 1
	for _, child := range p.Children() {
		n += family(child)
	}
	return n
}

func sizeOf(dir string) (files int, size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() { // an overlay's work folder cannot be read
			files, size = files+1, size+info.Size()
		}
		return nil
	})
	return files, size
}
