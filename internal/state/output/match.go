package output

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"understudy/internal/sys/fault"
	"understudy/internal/text"
)

const maxPatternBytes = 1000

// CompilePattern compiles a caller's argument of that name.
func CompilePattern(pattern string) (*regexp.Regexp, error) {
	if len(pattern) > maxPatternBytes {
		return nil, fault.OverLimit.Errorf("pattern is past the limit of %d bytes", maxPatternBytes)
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("pattern: %w; put a backslash before special characters", err)
	}
	return re, nil
}

var maxSearchTime = 20 * time.Second

// hurried is a line that ends early once the time is up, which is the only way to stop a match.
type hurried struct {
	*strings.Reader
	late *atomic.Bool
}

func (h hurried) ReadRune() (rune, int, error) {
	if h.late.Load() {
		return 0, 0, io.EOF
	}
	return h.Reader.ReadRune()
}

func find(re *regexp.Regexp, line string, late *atomic.Bool) []int {
	if len(line) < 16<<10 {
		return re.FindStringIndex(line)
	}
	return re.FindReaderIndex(hurried{strings.NewReader(line), late})
}

func matchingLines(path string, offset int64, re *regexp.Regexp, room int) (lines string, next int64, err error) {
	f, _, err := openAt(path, offset)
	if err != nil {
		return "", 0, err
	}
	defer f.Close()
	var late atomic.Bool
	defer time.AfterFunc(maxSearchTime, func() { late.Store(true) }).Stop()
	var b strings.Builder
	for r := bufio.NewReader(f); err == nil; {
		var line string
		line, err = r.ReadString('\n')
		if at := find(re, strings.TrimRight(line, "\r\n"), &late); late.Load() {
			return "", 0, fmt.Errorf("the search did not end within %v; give a simpler pattern, or a later offset", maxSearchTime)
		} else if at != nil && line != "" {
			from := max(at[0]-100, 0) // a match far into a long line must show
			entry := fmt.Sprintf("%d: %s\n", offset+int64(from), text.Shorten(strings.TrimRight(line[from:], "\r\n"), 400))
			if room -= Size(entry); room < 0 && b.Len() > 0 {
				return b.String(), offset, nil
			}
			b.WriteString(entry)
		}
		offset += int64(len(line))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return b.String(), 0, err
}
