//go:build linux

// Package console runs a program in a pseudo-terminal, for the tests and the benchmark.
package console

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"understudy/internal/sys/pty"
)

// Console is one program, and its terminal.
type Console struct {
	Cmd    *exec.Cmd
	Master *os.File
	unread []byte
}

// Start gives the program a terminal of 24 rows and 200 columns.
func Start(cmd *exec.Cmd) (*Console, error) {
	master, slave, err := pty.Open(pty.Size{Rows: 24, Columns: 200})
	if err != nil {
		return nil, err
	}
	defer slave.Close()
	if signal.Ignored(syscall.SIGHUP) { // as under nohup, which the program would inherit
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, master.Close())
	}
	return &Console{Cmd: cmd, Master: master}, nil
}

const patience = 2 * time.Minute

// Say types some keys, and returns what is printed up to the end of a text. Of a long output, that is only its end.
func (c *Console) Say(keys, until string) (string, error) {
	const kept = 1 << 20
	if _, err := c.Master.WriteString(keys); err != nil {
		return "", err
	}
	_ = c.Master.SetReadDeadline(time.Now().Add(patience))
	for from, buffer := 0, make([]byte, 64<<10); ; {
		if i := bytes.Index(c.unread[from:], []byte(until)); i >= 0 {
			said := string(c.unread[:from+i+len(until)])
			c.unread = c.unread[len(said):]
			return said, nil
		}
		if len(c.unread) > 2*kept {
			c.unread = append(c.unread[:0], c.unread[len(c.unread)-kept:]...)
		}
		from = max(len(c.unread)-len(until), 0)
		n, err := c.Master.Read(buffer)
		if c.unread = append(c.unread, buffer[:n]...); err != nil {
			return string(c.unread), fmt.Errorf("%q did not come (%w), after %q", until, err, c.unread[max(len(c.unread)-3000, 0):])
		}
	}
}

// Wait returns all else that the program prints, and its exit code.
func (c *Console) Wait() (string, int) {
	rest, _ := c.Say("", "\x00the end\x00")
	_ = c.Master.Close()
	_ = c.Cmd.Wait()
	return rest, c.Cmd.ProcessState.ExitCode()
}
