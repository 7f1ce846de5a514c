package seccomp

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	. "understudy/internal/dev/testkit"
)

// interpret reads the profile directly, for a call whose first argument is arg.
func interpret(profile *specs.LinuxSeccomp, name string, arg uint64) uint32 {
	for _, rule := range profile.Syscalls {
		holds := slices.Contains(rule.Names, name)
		for _, a := range rule.Args {
			holds = holds && a.Index == 0 && map[specs.LinuxSeccompOperator]bool{
				specs.OpEqualTo: arg == a.Value, specs.OpLessThan: arg < a.Value, specs.OpMaskedEqual: arg&a.Value == a.ValueTwo,
			}[a.Op]
		}
		if holds && rule.Action == specs.ActAllow {
			return unix.SECCOMP_RET_ALLOW
		} else if holds {
			return unix.SECCOMP_RET_ERRNO | uint32(*rule.ErrnoRet)
		}
	}
	return unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
}

func TestFilterAgreesWithTheProfile(t *testing.T) {
	profile, table, err := native()
	Check(t, err)
	program, err := compile(profile, table)
	Check(t, err)
	vm, err := bpf.NewVM(program)
	Check(t, err)
	filter := func(arch uint32, number int, arg uint64) uint32 {
		data := make([]byte, 64) // this VM loads each word as big-endian
		for offset, word := range map[int]uint32{0: uint32(number), 4: arch, 16: uint32(arg), 20: uint32(arg >> 32)} {
			binary.BigEndian.PutUint32(data[offset:], word)
		}
		verdict, err := vm.Run(data)
		Check(t, err)
		return uint32(verdict)
	}

	args := []uint64{0x20000, 0x20008, 0xffffffff, 1<<32 | unix.AF_VSOCK, 1 << 32, unix.CLONE_NEWUSER, unix.CLONE_NEWNS | unix.CLONE_VM}
	for arg := range uint64(50) {
		args = append(args, arg)
	}
	for number, name := range table.SyscallNumbers {
		for _, arg := range args {
			if got, want := filter(uint32(table.ID), number, arg), interpret(profile, name, arg); got != want {
				t.Fatalf("%s(%#x): got %#x, want %#x", name, arg, got, want)
			}
		}
	}
	const refused = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	Equal(t, filter(uint32(table.ID), unix.SYS_MOUNT, 0), refused)
	Equal(t, filter(uint32(table.ID), unix.SYS_SOCKET, unix.AF_VSOCK), refused)
	Equal(t, filter(uint32(table.ID), unix.SYS_CLONE3, 0), noSuchCall)
	Equal(t, filter(uint32(table.ID), 0x40000000|unix.SYS_READ, 0), noSuchCall)
	Equal(t, filter(unix.AUDIT_ARCH_I386, unix.SYS_READ, 0), noSuchCall)
}
