//go:build unix

package cli

import (
	"os/exec"
	"syscall"
)

// detach keeps the terminal's Ctrl-C from a program that is to outlive this one.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
