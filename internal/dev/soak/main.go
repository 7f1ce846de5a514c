//go:build linux

// Soak kills, loads and overfeeds the real binary, and fails if anything is lost or leaks; docs/measurements.md gives the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	. "understudy/internal/dev/testclient"
)

var (
	binary  = flag.String("binary", "bin/understudy", "the understudy to try")
	only    = flag.String("only", "kills|load|limits", "run the parts that match: kills, load, limits, and power, which needs root")
	cuts    = flag.Int("cuts", 240, "how often to cut the power")
	image   = flag.String("image", "", "run the load on the Docker back end, in this image, which must have make")
	kills   = flag.Int("kills", 1000, "how often to kill the server")
	calls   = flag.Int("calls", 10_000, "how many calls to make under load")
	seed    = flag.Uint64("seed", 1, "of the random choices")
	scratch string
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	*binary = Must(filepath.Abs(*binary))
	scratch = Must(os.MkdirTemp("/var/tmp", "understudy-soak-"))
	fmt.Printf("Working in %s, which stays if a part fails.\n", scratch)
	for _, part := range []struct {
		name string
		run  func(p project)
	}{{"kills", soakKills}, {"load", soakLoad}, {"limits", soakLimits}, {"power", cutPower}} {
		if regexp.MustCompile(*only).MatchString(part.name) {
			fmt.Println()
			part.run(newProject(part.name))
		}
	}
	Check(os.RemoveAll(scratch))
}

// project is a folder that holds a root, a state folder and a config.
type project struct{ dir, root, state, config string }

func newProject(name string) project {
	dir := filepath.Join(scratch, name)
	p := project{dir: dir, root: dir + "/project", state: dir + "/state", config: dir + "/config.yaml"}
	Check(os.MkdirAll(p.root, 0o755))
	p.configure("")
	return p
}

func (p project) configure(yaml string) {
	Check(os.WriteFile(p.config, []byte("state_dir: state\nwrite_mode: write\ncommand_whitelist: {commands: {sh: , grep: }}\n"+yaml), 0o600))
}

func (p project) command(args ...string) *exec.Cmd {
	cmd := exec.Command(*binary, append([]string{"--config", p.config}, args...)...)
	cmd.Dir = p.root
	return cmd
}

func shell(script string) string { return fmt.Sprintf(`["sh","-c",%q]`, script) }

func newRandom(stream int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

// fatal lets testkit report outside a test.
type fatal struct{}

func (fatal) Helper()                           {}
func (fatal) Fatalf(format string, args ...any) { log.Panicf(format, args...) }
