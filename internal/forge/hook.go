package forge

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"understudy/internal/sys/bounded"
	"understudy/internal/sys/fault"
)

// Event is what a webhook says of a pull request. GitHub, Gitea and Forgejo agree on all that it holds.
type Event struct {
	Ref
	Kind EventKind
	// Key is equal for two deliveries of one event. It comes from the body, since no header is signed.
	Key string

	Head, Base      string // of Moved
	Author, Comment string // of Commented
}

// EventKind says what happened.
type EventKind int

// The kinds of Event.
const (
	Other EventKind = iota
	Moved           // it was opened, or its head or its base may have changed
	Closed
	Commented
)

type hookBody struct {
	Action     string
	Repository struct {
		FullName string `json:"full_name"`
	}
	PullRequest struct {
		Number     int
		Head, Base struct{ SHA, Ref string }
	} `json:"pull_request"`
	Issue struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment struct {
		Body string
		User struct{ Login string }
	}
}

// ReadEvent parses nothing that is not signed with the secret, which is fault.Denied, or is past the limit, which is fault.OverLimit.
func ReadEvent(r *http.Request, secret string, limit int64) (Event, error) {
	forged := fault.Denied.Errorf("the signature is missing or wrong; give the webhook the secret in UNDERSTUDY_WEBHOOK_SECRET")
	signature := r.Header.Get(github.SHA256SignatureHeader)
	if !strings.HasPrefix(signature, "sha256=") {
		return Event{}, forged
	}
	if r.ContentLength > limit {
		return Event{}, bounded.TooLarge("the webhook", limit)
	}
	data, err := io.ReadAll(bounded.Reader(r.Body, "the webhook", limit))
	if err != nil {
		return Event{}, err
	}
	if github.ValidateSignature(signature, data, []byte(secret)) != nil {
		return Event{}, forged
	}
	var body hookBody
	if json.Unmarshal(data, &body) != nil {
		return Event{}, errors.New("the body is not an event in JSON; give the webhook the content type application/json")
	}
	e := Event{Key: fmt.Sprintf("%x", sha256.Sum256(data))}
	switch kind := github.WebHookType(r); {
	case kind == "pull_request" && slices.Contains([]string{"opened", "reopened", "synchronize", "synchronized", "edited"}, body.Action):
		e.Kind, e.Number, e.Head, e.Base = Moved, body.PullRequest.Number, body.PullRequest.Head.SHA, body.PullRequest.Base.Ref
	case kind == "pull_request" && body.Action == "closed":
		e.Kind, e.Number = Closed, body.PullRequest.Number
	case kind == "issue_comment" && body.Action == "created" && body.Issue.PullRequest != nil:
		e.Kind, e.Number, e.Author, e.Comment = Commented, body.Issue.Number, body.Comment.User.Login, body.Comment.Body
	default:
		return e, nil
	}
	if e.Repo, err = ParseRepo(body.Repository.FullName); err != nil || e.Number < 1 {
		return Event{}, errors.New("the event names no pull request")
	}
	return e, nil
}
