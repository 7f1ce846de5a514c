//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"understudy/internal/dev/console"
	. "understudy/internal/dev/testclient"
)

const prompt = "(understudy) "

func inTerminal(dir string, argv ...string) *console.Console {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PS1="+prompt)
	return Must(console.Start(cmd))
}

func openShell(root string) *console.Console {
	return inTerminal(root, *binary, "--config", configFile(), "shell")
}

// toPrompt times the start of a shell, and then leaves it.
func toPrompt(open func() *console.Console) sample {
	return func() time.Duration {
		began := time.Now()
		c := open()
		Must(c.Say("", prompt))
		took := time.Since(began)
		Must(c.Say("exit\r", ""))
		c.Wait()
		return took
	}
}

func benchShell() {
	root := repository(2000)
	defer importImage()()
	var docker sample
	if dockerRun(root) != nil {
		docker = toPrompt(func() *console.Console {
			return inTerminal(root, "docker", "run", "-it", "--rm", "--pull=never", "--network=none", "-e", "PS1", "-v", root+":/project:ro", image, "/bin/sh")
		})
	}
	ours := toPrompt(func() *console.Console { return openShell(root) })
	fmt.Printf("| to a shell's first prompt, 2,000 files: the very first time | %d ms | | | |\n", ours().Milliseconds())
	edited := func() time.Duration {
		Check(os.WriteFile(root+"/edited", fmt.Append(nil, time.Now()), 0o644))
		return ours()
	}
	ms := medians(*rounds, edited, docker)
	compare("the same, later, after an edit", ms[0], "`docker run -it`", ms[1], "under half", ms[1]/2)
	benchTerminal(root)
}

func benchLargeShell() {
	root := repository(200_000)
	defer os.RemoveAll(root)
	ours := toPrompt(func() *console.Console { return openShell(root) })
	first := ours().Milliseconds()
	fmt.Printf("| to a shell's first prompt, 200,000 files | %d ms the first time, and then %.0f ms | | | |\n", first, medians(3, ours)[0])
}

func benchTerminal(root string) {
	consoles := []*console.Console{openShell(root), inTerminal(root, "bash", "--norc"), inTerminal(root, "script", "-qc", "PS1='"+prompt+"' bash --norc", "/dev/null")}
	var echoes, floods []sample
	for _, c := range consoles {
		defer c.Wait()
		defer c.Say("exit\r", "") //nolint:errcheck // Wait ends it too
		Must(c.Say("", prompt))
		echoes = append(echoes, timed(func() { Must(c.Say(":", ":")) }))
		floods = append(floods, timed(func() {
			Must(c.Say("\x15yes "+strings.Repeat("x", 79)+" | head -c 100000000; echo en''ded\r", "ended"))
		}))
	}
	ms := medians(*rounds, echoes[0], echoes[1])
	fmt.Printf("| a key's echo | %.2f ms | bash alone: %.2f ms | adds under 2 ms | %s |\n", ms[0], ms[1], verdict(ms[0]-ms[1] < 2))
	Must(consoles[1].Say("\x15", ""))
	ms = medians(3, floods[0], floods[2])
	compare("100 MB of output to a terminal", ms[0], "`script`", ms[1], "within 1.5 times", ms[1]*1.5)
}

func (s server) openSandbox() (arguments string) {
	opened := As[struct {
		ID string `json:"sandbox_id"`
	}](s.Call("open_sandbox", "{}"))
	return `{"sandbox_id":"` + opened.ID + `"`
}

func benchSandbox() {
	root := repository(2000)
	defer importImage()()
	var docker sample
	if Run(root, "docker", "run", "-d", "--rm", "--pull=never", "--network=none", "--name", image, image, "/bin/sleep", "3600") == nil {
		defer func() { Check(Run(root, "docker", "rm", "-f", image)) }()
		docker = peer(root, "docker", "exec", image, "/bin/true")
	}
	for _, backend := range []string{"embedded", "docker"} {
		if backend == "docker" && docker == nil {
			break
		}
		s := serve(root, "UNDERSTUDY_SANDBOX_BACKEND="+backend, "UNDERSTUDY_SANDBOX_PRESTART=0")
		box := s.openSandbox()
		ms := medians(*rounds, timed(func() { s.call("run_command", box+`,"argv":["true"]}`) }), docker)
		s.Stop()
		compare("`true` in an open sandbox, "+backend, ms[0], "`docker exec`", ms[1], "under a tenth", ms[1]/10)
	}
}

// benchMany keeps sandboxes open, each with a server that is asked something every ten seconds.
func benchMany() {
	const many, rounds = 20, 60
	s := serve(repository(2000))
	defer s.Stop()
	var boxes []string
	for range many {
		boxes = append(boxes, s.openSandbox())
		s.Call("run_command", boxes[len(boxes)-1]+`,"background":true,"argv":["sh","-c","exec python3 -m http.server -b 127.0.0.1"]}`)
	}
	var megabytes []float64
	for range rounds {
		time.Sleep(10 * time.Second)
		for _, box := range boxes {
			s.call("run_command", box+`,"argv":["sh","-c","curl -fsS 127.0.0.1:8000/src/"]}`)
		}
		megabytes = append(megabytes, s.Megabytes("VmRSS"))
	}
	early, late := megabytes[rounds/5-1], megabytes[rounds-1]
	fmt.Printf("| the server's memory, with 20 sandboxes that each serve HTTP | %.0f MB after 10 minutes | %.0f MB after 2 | within a tenth | %s |\n", late, early, verdict(late < 1.1*early))
}

// benchGateway has curl time a stream of one short event: from a sandbox through the gateway, and from the host with none.
func benchGateway() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: {}\n\n")
	}))
	defer provider.Close()
	root := repository(10)
	for _, turns := range []int{50, 500} {
		turn := `{"role":"user","content":[{"type":"text","text":"` + strings.Repeat("a line of some code\\n", 45) + `"}]}`
		request := `{"model":"m","stream":true,"messages":[` + strings.Repeat(turn+",", turns-1) + turn + `]}`
		Check(os.WriteFile(root+"/request", []byte(request), 0o644))
		Check(os.WriteFile(root+"/ask", []byte(`while read _; do curl -s -o /dev/null -H Expect: -w '%{time_total}\n' --data-binary @request "$API/v1/messages"; done`), 0o644))
		config := filepath.Join(scratch, "agent.yaml")
		Check(os.WriteFile(config, fmt.Appendf(nil, "state_dir: state\nagents: {asker: {argv: [sh, ask], base_url: %q, base_url_env: API}}", provider.URL), 0o600))
		inside, endInside := asking(root, provider.URL, *binary, "--config", config, "agent", "asker")
		outside, endOutside := asking(root, provider.URL, "sh", "ask")
		ms := medians(*rounds, inside, outside)
		endInside()
		endOutside()
		compare(fmt.Sprintf("the first byte through the gateway, for a request of %d kB", len(request)/1000), ms[0], "with none", ms[1], "adds under 5 ms", ms[1]+5)
	}
}

// asking starts a program that answers each line with a time in seconds.
func asking(dir, api string, argv ...string) (_ sample, end func()) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "API="+api)
	in, out := Must(cmd.StdinPipe()), bufio.NewReader(Must(cmd.StdoutPipe()))
	Check(cmd.Start())
	ask := func() time.Duration {
		fmt.Fprintln(in)
		return Must(time.ParseDuration(strings.TrimSpace(Must(out.ReadString('\n'))) + "s"))
	}
	return ask, func() { Check(errors.Join(in.Close(), cmd.Wait())) }
}
