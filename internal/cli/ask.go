package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
)

// asker puts questions to a person. With yes, it takes each default unasked.
type asker struct {
	to  *screen
	in  *bufio.Reader
	yes bool
}

// ask repeats a question until it has one of the choices, or with none any answer. An empty one is usual.
func (a asker) ask(ctx context.Context, question, usual string, choices ...string) (string, error) {
	for !a.yes {
		a.to.printf("%s [%s] ", styled{bold, question}, usual)
		line := readLine(ctx, a.in)
		if line == "" {
			a.to.printf("\n")
			return "", errors.New("stopped, with no answer; --yes takes the defaults")
		}
		answer := cmp.Or(strings.TrimSpace(line), usual)
		if len(choices) == 0 {
			return answer, nil
		}
		if i := slices.IndexFunc(choices, func(choice string) bool { return strings.HasPrefix(choice, strings.ToLower(answer)) }); i >= 0 {
			return choices[i], nil
		}
		a.to.printf("Answer %s.\n", strings.Join(choices, " or "))
	}
	return usual, nil
}

func (a asker) confirm(ctx context.Context, question string) (bool, error) {
	answer, err := a.ask(ctx, question, "yes", "yes", "no")
	return answer == "yes", err
}

// readLine returns "" at the end of the input, or of ctx.
func readLine(ctx context.Context, in *bufio.Reader) string {
	lines := make(chan string, 1)
	go func() {
		line, _ := in.ReadString('\n')
		lines <- line
	}()
	select {
	case <-ctx.Done():
		return ""
	case line := <-lines:
		return line
	}
}
