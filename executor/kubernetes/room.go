//go:build kubernetes

package kubernetes

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"understudy/internal/text/lazy"
)

const (
	// shortWait is for room that pods which have just ended still hold. longWait is a busy server's, for any room.
	shortWait = 5 * time.Second
	longWait  = 10 * time.Minute
)

// lacksRoom matches the refusals that end by themselves, as other pods do.
var lacksRoom = lazy.Compile(`exceeded quota|Insufficient |Too many pods`)

// errNoRoom marks a refusal that a busy server has waited out, or that cannot end.
var errNoRoom = errors.New("there is no room")

// quotaFigures matches what a pod needs of a quota, and what that allows in all, each as in "pods=1,limits.memory=2Gi".
var quotaFigures = lazy.Compile(`requested: (\S+), used: \S+, limited: (\S+)`)

// exceedsWholeQuota reports whether a pod would be refused even if it were the only one.
func exceedsWholeQuota(refusal string) bool {
	figures := quotaFigures.FindStringSubmatch(refusal)
	if figures == nil {
		return false
	}
	needs, needsErr := labels.ConvertSelectorToLabelsMap(figures[1])
	limits, limitsErr := labels.ConvertSelectorToLabelsMap(figures[2])
	for name, text := range needs {
		need, needErr := resource.ParseQuantity(text)
		limit, limitErr := resource.ParseQuantity(limits[name])
		if errors.Join(needsErr, limitsErr, needErr, limitErr) == nil && need.Cmp(limit) > 0 {
			return true
		}
	}
	return false
}

// waiting bounds the time that a pod is refused for.
type waiting struct {
	isPatient bool
	since     time.Time
	hasTold   bool
}

// giveUp returns a refusal once that is final, and nil until then.
func (w *waiting) giveUp(refusal error) error {
	if w.since.IsZero() {
		w.since = time.Now()
	}
	switch waited, cause := time.Since(w.since), refusal.Error(); {
	case waited < shortWait:
		return nil
	case !w.isPatient || !lacksRoom.MatchString(cause):
		return refusal
	case waited > longWait || exceedsWholeQuota(cause):
		return fmt.Errorf("%w: %w", errNoRoom, refusal)
	case !w.hasTold:
		w.hasTold = true
		slog.Warn("a pod waits for room", "cause", cause)
	}
	return nil
}
