package guest

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"

	"understudy/executor"
	. "understudy/internal/dev/testkit"
	"understudy/policy"
)

// distrusting makes each call whose answer is read, and holds the answer to what the server counts on.
var distrusting = []func(*testing.T, *Client){
	func(t *testing.T, c *Client) {
		content, _ := c.ReadFile(t.Context(), "/file", 4)
		Equal(t, len(content) <= 4, true)
	},
	func(t *testing.T, c *Client) {
		content, _ := c.ReadWritten(t.Context(), "/file", 4)
		Equal(t, len(content) <= 4, true)
	},
	func(t *testing.T, c *Client) {
		list, _ := c.Written(t.Context(), "/dir")
		for _, e := range list {
			Equal(t, filepath.Dir(filepath.Join("/dir", e.Name)), "/dir")
			Equal(t, e.Size >= int64(len(e.Content)), true)
		}
	},
	func(t *testing.T, c *Client) {
		exit, _ := c.Run(t.Context(), executor.Command{Argv: []string{"true"}})
		known := map[policy.Limit]bool{"": true, policy.LimitTime: true, policy.LimitMemory: true, policy.LimitPids: true, policy.LimitDisk: true}
		Equal(t, known[exit.Limit], true)
	},
	func(t *testing.T, c *Client) {
		c.lasting = true
		_, err := c.Run(t.Context(), executor.Command{Argv: []string{"true"}, Stdout: io.Discard, Stderr: io.Discard})
		wantShort(t, err)
	},
	func(t *testing.T, c *Client) {
		_, err := c.ReadDir(t.Context(), "/dir")
		wantShort(t, err)
	},
	func(t *testing.T, c *Client) {
		_, err := c.Search(t.Context(), executor.Query{})
		wantShort(t, err)
	},
	func(t *testing.T, c *Client) { wantShort(t, c.Pack(t.Context(), []string{"/dir"}, io.Discard)) },
	func(t *testing.T, c *Client) { wantShort(t, c.PackHome(t.Context(), "/home", nil, io.Discard, 4)) },
}

func wantShort(t *testing.T, err error) {
	if err != nil && len(err.Error()) > 3000 {
		t.Fatalf("an error of %d bytes", len(err.Error()))
	}
}

func FuzzWhatAGuestSays(f *testing.F) {
	written, err := cbor.Marshal([]Changed{{Name: "a", Type: executor.File, Size: 1, Content: []byte("1")}})
	Check(f, err)
	for _, seed := range []reply{
		{Stdout: []byte("12"), Done: true},
		{Stdout: written, Done: true},
		{Err: strings.Repeat("no", 2000), NotExist: true, Done: true},
		{Code: 1, Started: 2, Limit: policy.LimitDisk, Lookups: []string{"a"}},
		{Entries: []executor.DirEntry{{Name: "a"}}, Found: executor.Found{Matches: []executor.Match{{Path: "/a"}}}, Done: true},
	} {
		var framed bytes.Buffer
		Check(f, writeMessage(&framed, seed))
		for call := range distrusting {
			f.Add(uint8(call), framed.Bytes())
		}
	}
	f.Fuzz(func(t *testing.T, call uint8, said []byte) {
		liar := dialLiar(t, func(w io.Writer) { _, _ = w.Write(said) })
		distrusting[int(call)%len(distrusting)](t, liar)
	})
}
