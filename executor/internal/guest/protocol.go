// Package guest is the process that runs as PID 1 in every container, and the
// server's client for it.
//
// The two share the container's stdio, multiplexed by yamux. A call is one
// stream: the server sends a request and then a raw body (a file's content, a
// command's input), and the guest sends replies until one is Done. Requests and
// replies are CBOR behind a length, since names and output need not be UTF-8.
// A stream that the guest opens is a connection to the server's proxy.
package guest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/yamux"

	"understudy/executor"
	"understudy/internal/sys/pty"
	"understudy/policy"
)

type op uint8

const (
	opReady op = iota + 1
	opRun
	opStat
	opReadDir
	opReadFile
	opSearch
	opPut
	opRemove
	opMove
	opStop
	opLoad
	opFill
	opWritten
	opPack
	opEnd
	opResize
	opPause
	opResume
	opDial
	opHangUp
	opSaveHome
	opLoadHome
	opUsage
)

// Where a container's programs find the proxy and the name server.
const (
	ProxyHost  = "127.0.0.54"
	ProxyPort  = "47831"
	NameServer = "127.0.0.53"
)

// The arguments that make the binary a guest, or have it empty ClearDir.
const (
	Arg      = "__guest"
	ClearArg = "__clear"
	ClearDir = "/.understudy/clear"
)

// The arguments for a pod, whose stdio lands in its node's logs. There, the guest waits for a relay in another container.
// The relay takes the addresses of a beacon. It waits until that has reached it, and then proves that it cannot reach that.
const (
	PodArg    = "__pod"
	RelayArg  = "__relay"
	BeaconArg = "__beacon"
)

// BeaconPort is where a beacon listens, and a relay until it has been reached.
const BeaconPort = 47833

// A relay's first byte says whether it is isolated, and a beacon answers each line with whether it can reach the address in that.
const (
	Yes byte = 'y'
	No  byte = 'n'
)

// Config is what a guest is told first. Zero is off.
type Config struct {
	Memory   int64    // for the watchdog
	Pids     int      // likewise
	TaskCap  uint64   // RLIMIT_NPROC, which counts only this container if it has a user namespace
	CountOOM bool     // a cgroup limits memory, and only the guest can read its count of kills
	Umask    uint32   // for a runtime that sets its own
	Renames  bool     // the roots are overlays, in which it is to let folders be renamed
	Hosts    []string // those that the server's proxy allows
	Lasting  bool     // as in executor.Spec
	Gateway  bool     // it is to have one for all its life
}

type request struct {
	Op      op
	Path    string          `cbor:",omitempty"`
	To      string          `cbor:",omitempty"`
	Type    executor.Type   `cbor:",omitempty"`
	Mode    fs.FileMode     `cbor:",omitempty"`
	Limit   int64           `cbor:",omitempty"`
	Query   *executor.Query `cbor:",omitempty"`
	Argv    []string        `cbor:",omitempty"`
	Paths   []string        `cbor:",omitempty"` // of a command: its environments
	Env     []string        `cbor:",omitempty"`
	Timeout time.Duration   `cbor:",omitempty"`
	Config  Config          `cbor:",omitzero"`
	Gateway bool            `cbor:",omitempty"`
	Stop    policy.Limit    `cbor:",omitempty"`
	Packed  bool            `cbor:",omitempty"` // the body is compressed

	Terminal *pty.Size `cbor:",omitempty"`
	PID      int       `cbor:",omitempty"`
	Port     int       `cbor:",omitempty"`
	Conn     uint32    `cbor:",omitempty"` // the id of the stream that dialled it

	started func(pid int) // stays with the server
}

type reply struct {
	Stdout []byte `cbor:",omitempty"` // also a file's content
	Stderr []byte `cbor:",omitempty"`

	Started int `cbor:",omitempty"` // the pid of a command in a lasting container

	Signaled  bool                `cbor:",omitempty"`
	Done      bool                `cbor:",omitempty"`
	Err       string              `cbor:",omitempty"`
	NotExist  bool                `cbor:",omitempty"`
	NoRenames bool                `cbor:",omitempty"`
	Code      int                 `cbor:",omitempty"`
	Limit     policy.Limit        `cbor:",omitempty"`
	Lookups   []string            `cbor:",omitempty"`
	Info      executor.FileInfo   `cbor:",omitzero"`
	Entries   []executor.DirEntry `cbor:",omitempty"`
	Found     executor.Found      `cbor:",omitzero"`
	Bytes     int64               `cbor:",omitempty"`
}

// GoTestExpiry names the file of Go's build cache that the guest writes for each command.
const GoTestExpiry = "testexpire.txt"

// These bound what a guest can make the server allocate.
const (
	maxMessageBytes = 16 << 20
	maxDirEntries   = 50_000
	maxListBytes    = 64 << 20
	maxItems        = 2_000_000 // in a copy, or in one folder of it
)

var (
	encoding, errEncoding = cbor.EncOptions{String: cbor.StringToByteString}.EncMode()
	decoding, errDecoding = cbor.DecOptions{ByteStringToString: cbor.ByteStringToStringAllowed, MaxArrayElements: maxItems, MaxMapPairs: maxItems}.DecMode()
)

// Encode returns CBOR in which strings need not be UTF-8.
func Encode(value any) ([]byte, error) { return encoding.Marshal(value) }

// Decode is the reverse.
func Decode(data []byte, into any) error { return decoding.Unmarshal(data, into) }

func writeMessage[M request | reply](w io.Writer, m M) error {
	body, err := encoding.Marshal(m)
	if err != nil {
		return err
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint32(make([]byte, 0, 4+len(body)), uint32(len(body))), body...))
	return err
}

func readMessage[M request | reply](r io.Reader) (m M, err error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return m, err
	}
	if size > maxMessageBytes {
		return m, fmt.Errorf("a message of %d bytes is past the limit of %d", size, maxMessageBytes)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return m, err
	}
	return m, decoding.Unmarshal(body, &m)
}

// pipes joins the two halves of a container's stdio.
type pipes struct {
	io.ReadCloser
	w io.WriteCloser
}

func (p pipes) Write(b []byte) (int, error) { return p.w.Write(b) }
func (p pipes) Close() error                { return errors.Join(p.w.Close(), p.ReadCloser.Close()) }

// connect starts one end of the session, which closes r and w when it ends.
func connect(end func(io.ReadWriteCloser, *yamux.Config) (*yamux.Session, error), r io.ReadCloser, w io.WriteCloser) (*yamux.Session, error) {
	if err := errors.Join(errEncoding, errDecoding); err != nil {
		return nil, err
	}
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = time.Hour
	config.StreamOpenTimeout, config.StreamCloseTimeout = 0, 0
	config.AcceptBacklog = 64
	config.LogOutput = io.Discard
	return end(pipes{r, w}, config)
}
