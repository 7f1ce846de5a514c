package output

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "understudy/internal/dev/testkit"
	"understudy/internal/state"
)

func newStore(t *testing.T, maxBytes int64) *Store {
	db, err := state.Open(t.Context(), Dir(t))
	Check(t, err)
	t.Cleanup(func() { Check(t, db.Close()) })
	return NewStore(db, maxBytes)
}

func readAll(t *testing.T, s *Store, id string, pageBytes int) (all string) {
	for page := (Page{NextOffset: 0}); ; {
		var err error
		page, err = s.Read(id, page.NextOffset, "", pageBytes)
		Check(t, err)
		Equal(t, Size(page) <= pageBytes, true)
		if all += page.Text; page.NextOffset == 0 {
			return all
		}
	}
}

func TestWhatIsCutCanBeRead(t *testing.T) {
	s := newStore(t, 1<<20)
	c := s.NewCapture(300)
	var want strings.Builder
	for i := range 500 {
		line := fmt.Sprintf("\"línea\" %d\n", i)
		want.WriteString(line)
		_, _ = c.Write([]byte(line))
	}
	shown, id := c.Close()
	WantText(t, shown, "\" 0\n", "\" 499\n", "bytes cut", id)
	Equal(t, readAll(t, s, id, 1000), want.String())
	page, err := s.Read(id, 0, ` 250$`, 1000)
	Check(t, err)
	Equal(t, page.Text, fmt.Sprintf("%d: \"línea\" 250\n", strings.Index(want.String(), `"línea" 250`)))

	_, err = s.Read("../state.db", 0, "", 1000)
	WantError(t, err, "unknown output id")
	_, err = s.Read(id, 1<<30, "", 1000)
	WantError(t, err, "outside the text")
}

func TestAHugeOutputKeepsItsEndAndSaysWhatIsLost(t *testing.T) {
	s := newStore(t, 1000)
	c := s.NewCapture(100)
	for range 100 {
		_, _ = c.Write([]byte(strings.Repeat("x", 50_000)))
	}
	_, _ = c.Write([]byte("end"))
	_, id := c.Close()
	WantText(t, readAll(t, s, id, 2<<20), fmt.Sprintf("%d bytes were not kept", 5_000_003-1000-keptTail), "xend")
}

func TestFit(t *testing.T) {
	type result struct {
		ID        string   `json:"id"`
		Text      string   `json:"text"`
		Items     []string `json:"items"`
		Shortened string   `json:"shortened,omitempty"`
	}
	s := newStore(t, 1<<20)
	whole := result{ID: "7", Text: strings.Repeat("\x01文", 3000), Items: slices.Repeat([]string{"item"}, 900)}
	data, err := s.Fit(whole, 1000)
	Check(t, err)
	var short, saved result
	Check(t, json.Unmarshal(data, &short))
	Equal(t, len(data) <= 1000 && short.ID == "7", true)
	WantText(t, short.Text, "bytes cut")
	Check(t, json.Unmarshal([]byte(readAll(t, s, short.Shortened[strings.Index(short.Shortened, "out_"):], 1000)), &saved))
	Equal(t, saved, whole)
}

func TestAGistKeepsWhatFailed(t *testing.T) {
	var printed strings.Builder
	for i := range 500 {
		if printed.WriteString(strings.Repeat("ok ", i%9+1) + "\n"); i == 200 {
			printed.WriteString("\x1b[31m--- FAIL: TestSum\x1b[0m\n    got 3\n")
		}
	}
	gist := Gist(printed.String()+"exit status 1\n", 200)
	WantText(t, gist, "…\n--- FAIL: TestSum\n    got 3\n", "exit status 1")
	Equal(t, len(gist) <= 200, true)
}

func TestASearchIsBounded(t *testing.T) {
	s := newStore(t, 10<<20)
	c := s.NewCapture(100)
	_, _ = c.Write([]byte(strings.Repeat("x", 5<<20)))
	_, id := c.Close()
	_, err := s.Read(id, 0, strings.Repeat("x", maxPatternBytes+1), 1000)
	WantError(t, err, "1000")

	defer func(was time.Duration) { maxSearchTime = was }(maxSearchTime)
	maxSearchTime = time.Millisecond
	_, err = s.Read(id, 0, "(x?){1000}[yz]", 1000)
	WantError(t, err, "did not end")
}
