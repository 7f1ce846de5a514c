package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"understudy/internal/change"
	"understudy/internal/text"
)

// chooser asks about each piece of a change, with the keys of `git add -p`.
type chooser struct {
	*ui
	in *bufio.Reader

	op        change.Op // the file that it is at
	questions []question
	at        int
	hasQuit   bool
}

type question struct {
	change.Piece
	isAnswered, isTaken bool
}

// choose returns the pieces of some files that the person takes. The end of the input counts as q.
func (u *ui) choose(ctx context.Context, files change.Ops) (taken []change.Piece, err error) {
	c := &chooser{ui: u, in: bufio.NewReader(os.Stdin)}
	for _, c.op = range files {
		if err := c.askOfFile(ctx); err != nil {
			return nil, err
		}
		for _, q := range c.questions {
			if q.isTaken {
				taken = append(taken, q.Piece)
			}
		}
		if c.hasQuit {
			break
		}
	}
	return taken, nil
}

func (c *chooser) askOfFile(ctx context.Context) error {
	pieces, err := c.call.Pieces(ctx, c.op)
	if err != nil {
		return err
	}
	c.questions, c.at = questionsOn(pieces), 0
	c.err.printf("%s\n", styled{bold, string(c.op.Kind()) + " " + nearby(c.op.Abs())})
	if note := c.op.ReviewNote(words); note != "" {
		c.warn(note)
	}
	for c.at >= 0 && !c.hasQuit {
		c.err.patch([]byte(c.questions[c.at].Text()))
		keys := c.keys()
		answer, err := c.prompt(ctx, fmt.Sprintf("(%d/%d) Write %s [%s]?", c.at+1, len(c.questions), pieceNouns[c.questions[c.at].Kind], strings.Join(keys, ",")))
		if err == nil && answer != "" {
			err = c.obey(ctx, keys, answer)
		}
		if errors.Is(err, io.EOF) {
			c.hasQuit = true
		} else if err != nil {
			return err
		}
	}
	return nil
}

func questionsOn(pieces []change.Piece) (all []question) {
	for _, piece := range pieces {
		all = append(all, question{Piece: piece})
	}
	return all
}

var pieceNouns = map[change.PieceKind]string{change.OfLines: "this hunk", change.OfMode: "this mode", change.WholeFile: "this whole file"}

func (c *chooser) prompt(ctx context.Context, question string) (string, error) {
	c.err.printf("%s ", styled{cyan, question})
	line := readLine(ctx, c.in)
	if line == "" || !c.err.terminal {
		c.err.printf("\n")
	}
	if line == "" {
		return "", cmp.Or(ctx.Err(), io.EOF)
	}
	return strings.TrimSpace(line), nil
}

// keys returns those that can be used now.
func (c *chooser) keys() []string {
	keys := []string{"y", "n", "q", "a", "d"}
	offer := func(key string, is bool) {
		if is {
			keys = append(keys, key)
		}
	}
	offer("k", c.openBefore() >= 0)
	offer("K", c.at > 0)
	offer("j", c.openFrom(c.at+1) >= 0)
	offer("J", c.at+1 < len(c.questions))
	offer("g", len(c.questions) > 1)
	offer("/", len(c.questions) > 1)
	offer("s", c.questions[c.at].Split() != nil)
	offer("e", c.questions[c.at].Kind == change.OfLines)
	return append(keys, "p", "?")
}

var keyMeanings = map[string]string{
	"y": "write this hunk",
	"n": "leave it staged",
	"q": "stop asking, and write what you have taken",
	"a": "write it, and the file's later ones",
	"d": "leave it, and the file's later ones",
	"k": "go back to one with no answer",
	"K": "go back by one",
	"j": "go on to one with no answer",
	"J": "go on by one",
	"g": "go to a number",
	"/": "go to one that matches a regular expression",
	"s": "split it",
	"e": "edit it",
	"p": "print it again",
	"?": "show this list",
}

func (q question) isOpen() bool { return !q.isAnswered }

func (q question) mark() string {
	switch {
	case q.isTaken:
		return "+"
	case q.isAnswered:
		return "-"
	}
	return " "
}

// inALine returns the piece's heading, and its first changed line.
func (q question) inALine() string {
	lines := strings.Split(q.Text(), "\n")
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.IndexAny(line, "+-") == 0 }); i > 0 && q.Kind == change.OfLines {
		return lines[0] + "  " + strings.TrimSpace(lines[i])
	}
	return lines[0]
}

func (c *chooser) openFrom(from int) int {
	if i := slices.IndexFunc(c.questions[from:], question.isOpen); i >= 0 {
		return from + i
	}
	return -1
}

func (c *chooser) openBefore() int {
	for i, q := range slices.Backward(c.questions[:c.at]) {
		if q.isOpen() {
			return i
		}
	}
	return -1
}

// answer settles this question, and the open ones up to end, and moves to the next that is open.
func (c *chooser) answer(isTaken bool, end int) {
	for i := c.at; i < end; i++ {
		if q := &c.questions[i]; i == c.at || q.isOpen() {
			q.isAnswered, q.isTaken = true, isTaken
		}
	}
	if c.at = c.openFrom(c.at); c.at < 0 {
		c.at = c.openFrom(0)
	}
}

func (c *chooser) obey(ctx context.Context, keys []string, answer string) error {
	key, rest := answer[:1], strings.TrimSpace(answer[1:])
	if strings.Contains("YNQADP", key) {
		key = strings.ToLower(key)
	}
	if !slices.Contains(keys, key) || rest != "" && !slices.Contains([]string{"g", "/"}, key) && !slices.Contains([]string{"yes", "no"}, strings.ToLower(answer)) {
		c.warn(fmt.Sprintf("%q cannot be used here", text.Shorten(answer, 20)))
		key = "?"
	}
	switch key {
	case "y", "n":
		c.answer(key == "y", c.at+1)
	case "a", "d":
		c.answer(key == "a", len(c.questions))
	case "q":
		c.hasQuit = true
	case "k":
		c.at = c.openBefore()
	case "K":
		c.at--
	case "j":
		c.at = c.openFrom(c.at + 1)
	case "J":
		c.at++
	case "g":
		return c.goTo(ctx, rest)
	case "/":
		return c.search(ctx, rest)
	case "s":
		c.questions = slices.Replace(c.questions, c.at, c.at+1, questionsOn(c.questions[c.at].Split())...)
	case "e":
		c.edit(ctx)
	case "?":
		for _, key := range keys {
			c.err.printf("%s - %s\n", key, keyMeanings[key])
		}
	}
	return nil
}

func (c *chooser) goTo(ctx context.Context, number string) (err error) {
	if number == "" {
		for i, q := range c.questions {
			c.err.printf("%s%2d: %s\n", q.mark(), i+1, text.Shorten(q.inALine(), 70))
		}
		number, err = c.prompt(ctx, "Go to which?")
	}
	if n, _ := strconv.Atoi(number); n >= 1 && n <= len(c.questions) {
		c.at = n - 1
	} else if err == nil {
		c.warn(fmt.Sprintf("give a number from 1 to %d", len(c.questions)))
	}
	return err
}

func (c *chooser) search(ctx context.Context, pattern string) (err error) {
	if pattern == "" {
		if pattern, err = c.prompt(ctx, "Search for?"); err != nil {
			return err
		}
	}
	re, invalid := regexp.Compile("(?m)" + pattern)
	if invalid != nil {
		c.warn(invalid.Error())
		return nil // the person is asked again
	}
	for n := range c.questions {
		if i := (c.at + n) % len(c.questions); re.MatchString(c.questions[i].Text()) {
			c.at = i
			return nil
		}
	}
	c.warn("no hunk of this file matches that")
	return nil
}

const editingHelp = `# To keep a line that starts with -, put a space in place of the -.
# To leave out a line that starts with +, delete it. You may change those, or add more.
`

// edit takes the hunk as the person leaves it. If that is no hunk of the file, the question stays open.
func (c *chooser) edit(ctx context.Context) {
	q := &c.questions[c.at]
	edited, err := inEditor(ctx, c.call.Scope, editingHelp+q.Text())
	var piece change.Piece
	if err == nil {
		piece, err = q.Edited([]byte(strings.TrimPrefix(edited, editingHelp)))
	}
	if err != nil {
		c.warn("your edit is not taken: " + err.Error())
		return
	}
	q.Piece = piece
	c.answer(true, c.at+1)
}
