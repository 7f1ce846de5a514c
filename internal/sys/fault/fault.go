// Package fault types the errors that a front end must tell apart. Test for one with errors.Is, as in
// errors.Is(err, fault.Conflict). Its text gives the cause; Advise adds the next step, in the front end's words.
package fault

import (
	"errors"
	"fmt"

	"understudy/internal/text/advice"
)

// Kind is why some work was refused.
type Kind string

// The kinds. Programs see these names.
const (
	NotFound    Kind = "not_found"   // an id or a name stands for nothing
	Conflict    Kind = "conflict"    // the project has changed under a staged change
	Stale       Kind = "stale"       // a change is no longer as a person was shown it
	Protected   Kind = "protected"   // a change touches files that need a review
	Unverified  Kind = "unverified"  // a change is unfinished, or failed a check
	Denied      Kind = "denied"      // the policy forbids it
	OverLimit   Kind = "over_limit"  // of size, number or budget
	Unavailable Kind = "unavailable" // a container back end or a model server
)

func (k Kind) Error() string { return string(k) }

// Errorf is fmt.Errorf for an error of this kind.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{kind: k, cause: fmt.Errorf(format, args...)}
}

// Error is an error of some Kind.
type Error struct {
	kind  Kind
	next  advice.Step
	cause error
}

func (e *Error) Error() string { return e.cause.Error() }

// Unwrap makes errors.Is find both the kind and the cause.
func (e *Error) Unwrap() []error { return []error{e.kind, e.cause} }

// Then returns the error with what the caller can do about it.
func (e *Error) Then(next advice.Step) *Error {
	return &Error{kind: e.kind, next: next, cause: e.cause}
}

// KindOf returns an error's kind, or "" if it has none.
func KindOf(err error) Kind {
	kind, _ := errors.AsType[Kind](err)
	return kind
}

// Advise ends an error, which may be nil, with its next step. An error is advised only once.
func Advise(words advice.Words, err error) error {
	e, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	next := words.Say(e.next, advice.Facts{})
	if next == "" {
		return err
	}
	return e.kind.Errorf("%w; %s", err, next)
}
