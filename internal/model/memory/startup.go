package memory

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/go-logfmt/logfmt"

	"understudy/gpu"
	"understudy/internal/text/lazy"
)

// patience is how long each source has.
var patience = 3 * time.Second

// startup is what Ollama logged as it started.
type startup struct {
	env     map[string]string // nil if that line was not found
	devices []Device
}

// Device is one that Ollama itself found.
type Device struct {
	ID        string `json:"id"`
	FilterID  string `json:"filter_id,omitempty"` // what a selector calls it
	Library   string `json:"library"`
	Name      string `json:"name"`
	PCIID     string `json:"pci_id,omitempty"`
	Total     string `json:"total"`
	Available string `json:"available"`
	totalMB   int64
}

// readLog takes the log from the file that it goes to, or else from the journal. There it asks by process, so that no earlier start can answer.
func (m Machine) readLog(ctx context.Context, s *server) (startup, error) {
	stderr := m.path("proc", fmt.Sprint(s.PID), "fd/2")
	if info, err := os.Stat(stderr); err == nil && info.Mode().IsRegular() {
		if f, err := os.Open(stderr); err == nil {
			defer f.Close()
			return parseLog(ctx, f, false)
		}
	}
	var found startup
	err := m.helper(ctx, func(printed io.Reader) (err error) {
		found, err = parseLog(ctx, printed, true)
		return err
	}, "journalctl", "--boot", "--output=cat", "--no-pager", "--quiet", fmt.Sprint("_PID=", s.PID))
	if err != nil {
		err = fmt.Errorf("%w; a service's journal is open to the group systemd-journal", err)
	}
	return found, err
}

// helper ends the program once read has returned.
func (m Machine) helper(ctx context.Context, read func(io.Reader) error, name string, args ...string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd, err := m.Scope.HelperCommand(ctx, name, args...)
	if err != nil {
		return fmt.Errorf("there is no %s", name)
	}
	printed, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = printed.Close() })
	err = read(printed)
	cancel()
	_ = cmd.Wait() // what it printed is all that counts
	return err
}

var loggedVariable = lazy.Compile(`[\[ ](\w+):([^ \]]*)`)

// parseLog returns the last start, or with first the first, after which it reads no further.
func parseLog(ctx context.Context, log io.Reader, first bool) (found startup, err error) {
	lines := bufio.NewScanner(log)
	lines.Buffer(nil, 16<<20)
	for ctx.Err() == nil && lines.Scan() {
		switch line := lines.Text(); {
		case strings.Contains(line, "server config") && strings.Contains(line, `env="map[`):
			found = startup{env: map[string]string{}}
			for _, m := range loggedVariable.FindAllStringSubmatch(line, -1) {
				found.env[m[1]] = m[2]
			}
		case strings.Contains(line, `msg="inference compute"`):
			found.devices = append(found.devices, parseDevice(line))
		case first && len(found.devices) > 0:
			return found, nil
		}
	}
	switch {
	case ctx.Err() != nil && (!first || found.devices == nil):
		return startup{}, fmt.Errorf("its log was not read within %v", patience)
	case found.devices == nil:
		return found, errors.New("the lines that it logged at its start were not found")
	}
	return found, nil
}

func parseDevice(line string) Device {
	said := map[string]string{}
	for d := logfmt.NewDecoder(strings.NewReader(line)); d.ScanRecord(); {
		for d.ScanKeyval() {
			said[string(d.Key())] = string(d.Value())
		}
	}
	d := Device{ID: said["id"], FilterID: said["filter_id"], Library: said["library"], Name: said["name"], PCIID: gpu.Slot(said["pci_id"]), Total: said["total"], Available: said["available"]}
	if said["description"] != "" {
		d.Name = said["description"]
	}
	if total, err := units.RAMInBytes(d.Total); err == nil {
		d.totalMB = total >> 20
	}
	return d
}
