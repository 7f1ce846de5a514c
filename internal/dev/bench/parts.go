//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/ollama/ollama/api"

	. "understudy/internal/dev/testclient"
	"understudy/internal/model/modeltest"
)

// peer times a command on the host, or is nil if that does not work here.
func peer(dir string, argv ...string) sample {
	if err := Run(dir, argv...); err != nil {
		log.Printf("%s: %v", argv[0], err)
		return nil
	}
	return timed(func() { Check(Run(dir, argv...)) })
}

// repository makes a git repository of n files of 1 kB, ten to a folder, and a denied one.
func repository(n int) string {
	root := Must(os.MkdirTemp(scratch, ""))
	for i := range n {
		path := fmt.Sprintf("%s/src/d%d/d%d/d%d/f%d.txt", root, i/10000, i/100%100, i/10%10, i%10)
		Check(os.MkdirAll(filepath.Dir(path), 0o755))
		Check(os.WriteFile(path, []byte(strings.Repeat(fmt.Sprintf("line %14d\n", i), 50)), 0o644))
	}
	Check(os.WriteFile(root+"/.env", nil, 0o600))
	Check(Run(root, "sh", "-c", "git init -q && find src -type f | git update-index --add --info-only --stdin && sync"))
	return root
}

const image = "understudy-bench"

// importImage makes an image that holds true, sleep and sh, if there is an engine.
func importImage() (remove func()) {
	if Run("/", "sh", "-c", "tar -chP /bin/true /bin/sleep /bin/sh $(ldd /bin/true | grep -o '/[^ ]*') | docker import - "+image) != nil {
		return func() {}
	}
	return func() { Check(Run("/", "docker", "rmi", image)) }
}

func dockerRun(root string) sample {
	return peer(root, "docker", "run", "--rm", "--pull=never", "--network=none", "-v", root+":/project:ro", image, "/bin/true")
}

func bubblewrap(root string) sample {
	return peer(root, "bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true")
}

func benchDocker() {
	root := repository(2000)
	defer importImage()()
	if err := Run(root, "docker", "run", "-d", "--rm", "--pull=never", "--network=none", "--name", image, image, "/bin/sleep", "3600"); err != nil {
		log.Printf("docker: %v", err)
		return
	}
	defer func() { Check(Run(root, "docker", "rm", "-f", image)) }()
	defer func(was time.Duration) { pause = was }(pause)
	pause = 1500 * time.Millisecond
	for _, programs := range []struct{ name, image string }{{"the host's programs", ""}, {"an image", image}} {
		env := []string{"UNDERSTUDY_SANDBOX_BACKEND=docker", "UNDERSTUDY_SANDBOX_IMAGE=" + programs.image}
		warm, cold := serve(root, env...), serve(root, append(env, "UNDERSTUDY_SANDBOX_PRESTART=0")...)
		ms := medians(*rounds, timed(func() { warm.run("true") }), timed(func() { cold.run("true") }), peer(root, "docker", "exec", image, "/bin/true"), dockerRun(root))
		warm.Stop()
		cold.Stop()
		work := "`true` on Docker, with " + programs.name
		compare(work, ms[0], "`docker exec`", ms[2], "no slower", ms[2])
		compare(work+", none started ahead", ms[1], "`docker run --rm`", ms[3], "within 1.5 times", ms[3]*1.5)
	}
}

func benchTrue() {
	root := repository(2000)
	warm, cold := serve(root), serve(root, "UNDERSTUDY_SANDBOX_PRESTART=0")
	defer warm.Stop()
	defer cold.Stop()
	defer importImage()()
	ms := medians(*rounds,
		timed(func() { warm.run("true") }), timed(func() { cold.run("true") }),
		bubblewrap(root),
		dockerRun(root),
		peer(root, "srt", "true"),
		peer(root, *binary, "--config", configFile(), "exec", "--", "true"))
	const work = "`true`, 2,000 files"
	compare(work, ms[0], "`docker run --rm`", ms[3], "20 times faster", ms[3]/20)
	compare(work, ms[0], "bubblewrap", ms[2], "within 1.5 times", ms[2]*1.5)
	compare(work, ms[0], "sandbox-runtime", ms[4], "faster", ms[4])
	compare(work+", none started ahead", ms[1], "`docker run --rm`", ms[3], "8 times faster", ms[3]/8)
	compare(work+", typed as `understudy exec -- true`", ms[5], "`docker run --rm`", ms[3], "faster", ms[3])
	compare(work+", typed as `understudy exec -- true`", ms[5], "bubblewrap", ms[2], "within 12 times", ms[2]*12)
}

func benchLarge() {
	root := repository(200_000)
	defer os.RemoveAll(root)
	s := serve(root)
	defer s.Stop()
	ms := medians(*rounds, timed(func() { s.run("true") }), peer(root, "find", "."))
	compare("`true`, 200,000 files, after the first call", ms[0], "`find`", ms[1], "under half", ms[1]/2)
}

func benchProjects(projects []string) {
	if len(projects) == 0 {
		projects = []string{".=go test -count=1 ./policy ./internal/text/edit ./internal/text"}
	}
	for _, project := range projects {
		dir, command, _ := strings.Cut(project, "=")
		dir = Must(filepath.Abs(dir))
		s := serve(dir)
		ms := medians(7, timed(func() { s.run("sh", "-c", command) }), peer(dir, "sh", "-c", command))
		s.Stop()
		compare(fmt.Sprintf("%s: `%s`", filepath.Base(dir), command), ms[0], "native", ms[1], "within 1.1 times, plus 50 ms", ms[1]*1.1+50)
	}
}

// editAll times the staging and the commit of an edit to every file, less the edit itself.
func editAll(s server, n int) sample {
	return func() time.Duration {
		Check(Run("/", "sync"))
		began := time.Now()
		staged := s.run("sh", "-c", fmt.Sprintf("find src -type f -exec sed -i '1s/.*/%d/' {} +", began.UnixNano()))
		if done := s.call("commit_write", fmt.Sprintf(`{"op_id":%q,"path":".","summary":"bench"}`, staged.ChangeID)); string(done.Files) != strconv.Itoa(n) {
			log.Panicf("%s files were committed, not %d", done.Files, n)
		}
		return time.Since(began) - time.Duration(staged.DurationMs)*time.Millisecond
	}
}

func benchCommit() {
	small, large := repository(1000), repository(10_000)
	few, many := serve(small), serve(large)
	defer few.Stop()
	defer many.Stop()
	ms := medians(5, editAll(few, 1000), editAll(many, 10_000), func() time.Duration {
		to := Must(os.MkdirTemp(scratch, ""))
		Check(Run("/", "sync"))
		return timed(func() { Check(Run(large, "sh", "-c", `cp -r src "$0" && sync`, to)) })()
	})
	const work = "stage and commit 10,000 changed files"
	compare(work, ms[1], "`cp -r` and `sync`", ms[2], "within 5 times", ms[2]*5)
	compare(work, ms[1], "1,000 files", ms[0], "within 12 times", ms[0]*12)
}

func benchServer() {
	root := repository(2000)
	ms := medians(*rounds, func() time.Duration {
		began := time.Now()
		defer serve(root).Stop()
		return time.Since(began)
	}, peer(root, "node", "-e", "0"))
	compare("start to `initialize` answered", ms[0], "`node -e 0`", ms[1], "faster", ms[1])

	s := serve(root)
	defer s.Stop()
	s.run("true")
	time.Sleep(time.Second)
	waiting, total := s.Children(), s.Megabytes("VmRSS")
	if len(waiting) != 1 {
		log.Panicf("%d containers wait, not 1", len(waiting))
	}
	// A container runs from a copy of the binary in memory, which its resident size shows only in part.
	total += waiting[0].Megabytes("RssAnon") + float64(Must(os.Stat(*binary)).Size())/1e6
	fmt.Printf("| idle memory, with a waiting container | %.0f MB | | under 100 MB | %s |\n", total, verdict(total < 100))
}

func benchOutput() {
	s := serve(repository(10))
	defer s.Stop()
	s.run("true")
	before := s.Megabytes("VmRSS")
	s.run("head", "-c", "1000000000", "/dev/zero")
	grown := s.Megabytes("VmHWM") - before
	fmt.Printf("| growth of the server for 1 GB of output | %.0f MB | | under 50 MB | %s |\n", grown, verdict(grown < 50))
}

// benchStep times runs of 30 steps and of 2 on a scripted model, which answers at once.
func benchStep() {
	root := repository(2000)
	runOf := func(steps int) sample {
		models := modeltest.Answering(func(req api.ChatRequest) modeltest.Turn { // it ends with the benchmark
			if i := len(req.Messages)/2 - 1; i < steps-1 {
				return modeltest.Call("read_file", fmt.Sprintf(`{"path":"src/d0/d0/d%d/f%d.txt"}`, i/10, i%10))
			}
			return modeltest.Turn{Say: "Done."}
		})
		return func() time.Duration {
			s := serve(root, "OLLAMA_HOST="+models.URL)
			defer s.Stop()
			time.Sleep(pause)
			return timed(func() { s.call("run_local_agent", `{"task":"Read."}`) })()
		}
	}
	ms := medians(*rounds, runOf(30), runOf(2))
	step := (ms[0] - ms[1]) / 28
	fmt.Printf("| a step of the agent, on a scripted model | %.1f ms | | under 5 ms | %s |\n", step, verdict(step < 5))
}
