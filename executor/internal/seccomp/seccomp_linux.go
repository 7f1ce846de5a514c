// Package seccomp compiles Docker's default seccomp profile to BPF and installs
// it. libcontainer would need libseccomp's headers for that.
package seccomp

import (
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"github.com/elastic/go-seccomp-bpf/arch"
	profiles "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

const noSuchCall = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)

// Install filters every thread of this process, and all that they start.
func Install() error {
	profile, table, err := native()
	if err != nil {
		return err
	}
	program, err := compile(profile, table)
	if err != nil {
		return err
	}
	if failedThread, err := load(program, unix.SECCOMP_FILTER_FLAG_TSYNC); err != nil || failedThread != 0 {
		return fmt.Errorf("install the seccomp filter (thread %d): %w", failedThread, err)
	}
	return nil
}

// load returns what the kernel does, which depends on the flags.
func load(program []bpf.Instruction, flags uintptr) (uintptr, error) {
	raw, err := bpf.Assemble(program)
	if err != nil {
		return 0, err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags,
		uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	if errno != 0 {
		return 0, errno
	}
	return result, nil
}

func nativeCalls() (*arch.Info, error) {
	table := map[string]*arch.Info{"amd64": arch.X86_64, "arm64": arch.AARCH64}[runtime.GOARCH]
	if table == nil {
		return nil, fmt.Errorf("there is no seccomp filter for %s", runtime.GOARCH)
	}
	return table, nil
}

// native returns the profile for a process with no capabilities, and this machine's call numbers.
func native() (*specs.LinuxSeccomp, *arch.Info, error) {
	table, err := nativeCalls()
	if err != nil {
		return nil, nil, err
	}
	profile, err := profiles.GetDefaultProfile(&specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}})
	return profile, table, err
}

// compile builds a filter that tests the call's number against ascending ranges.
// Other ABIs (i386, x32) and calls newer than the table answer ENOSYS, on which
// programs fall back.
func compile(profile *specs.LinuxSeccomp, table *arch.Info) ([]bpf.Instruction, error) {
	rules := map[int][]specs.LinuxSyscall{}
	for _, rule := range profile.Syscalls {
		for _, name := range rule.Names {
			if number, known := table.SyscallNames[name]; known {
				rules[number] = append(rules[number], rule)
			}
		}
	}
	fallback, err := verdict(profile.DefaultAction, profile.DefaultErrnoRet)
	if err != nil {
		return nil, err
	}
	program := []bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(table.ID), SkipTrue: 1},
		bpf.RetConstant{Val: noSuchCall},
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
	}
	var open []bpf.Instruction // the decision for the range that is still growing
	last := slices.Max(slices.Collect(maps.Keys(table.SyscallNumbers)))
	for number := 0; number <= last+1; number++ {
		var decision []bpf.Instruction
		if number <= last {
			if decision, err = decide(rules[number], fallback); err != nil {
				return nil, fmt.Errorf("seccomp rule for %s: %w", table.SyscallNumbers[number], err)
			}
		}
		if open != nil && !slices.Equal(open, decision) {
			// A conditional jump spans at most 255 instructions; this one has no such limit.
			program = append(program, bpf.JumpIf{Cond: bpf.JumpLessThan, Val: uint32(number), SkipTrue: 1}, bpf.Jump{Skip: uint32(len(open))})
			program = append(program, open...)
		}
		open = decision
	}
	return append(program, bpf.RetConstant{Val: noSuchCall}), nil
}

// decide returns code that ends in the verdict of the first rule that matches.
func decide(rules []specs.LinuxSyscall, fallback bpf.RetConstant) ([]bpf.Instruction, error) {
	var code []bpf.Instruction
	for _, rule := range rules {
		action, err := verdict(rule.Action, rule.ErrnoRet)
		if err != nil {
			return nil, err
		}
		if len(rule.Args) == 0 {
			return append(code, action), nil
		}
		test, err := condition(rule.Args)
		if err != nil {
			return nil, err
		}
		code = append(append(code, test...), action)
	}
	return append(code, fallback), nil
}

// condition returns code that skips the instruction after it unless args hold.
// It knows only the forms that the profile uses, and refuses any other.
func condition(args []specs.LinuxSeccompArg) ([]bpf.Instruction, error) {
	a := args[0]
	if len(args) > 1 || a.Value > math.MaxUint32 || a.ValueTwo > math.MaxUint32 {
		return nil, fmt.Errorf("unsupported condition %+v", args)
	}
	low := bpf.LoadAbsolute{Off: argsOffset + 8*uint32(a.Index), Size: 4}
	high := bpf.LoadAbsolute{Off: low.Off + 4, Size: 4}
	if a.Op == specs.OpMaskedEqual {
		return []bpf.Instruction{
			low, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: uint32(a.Value)},
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: uint32(a.ValueTwo), SkipFalse: 1},
		}, nil
	}
	cond, ok := map[specs.LinuxSeccompOperator]bpf.JumpTest{specs.OpEqualTo: bpf.JumpEqual, specs.OpLessThan: bpf.JumpLessThan}[a.Op]
	if !ok {
		return nil, fmt.Errorf("unsupported operator %s", a.Op)
	}
	return []bpf.Instruction{
		high, bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipFalse: 3},
		low, bpf.JumpIf{Cond: cond, Val: uint32(a.Value), SkipFalse: 1},
	}, nil
}

func verdict(action specs.LinuxSeccompAction, errno *uint) (bpf.RetConstant, error) {
	switch {
	case action == specs.ActAllow:
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}, nil
	case action == specs.ActErrno && errno != nil:
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(*errno)}, nil
	}
	return bpf.RetConstant{}, fmt.Errorf("unsupported seccomp action %s", action)
}
