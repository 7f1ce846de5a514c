package service

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// meters counts for Prometheus. No label holds a sender's text: a repository's name is the config's.
type meters struct{ set *metrics.Set }

func newMeters(s *Service) *meters {
	metrics.ExposeMetadata(true)
	set := metrics.NewSet()
	set.NewGauge("understudy_reviews_open", func() float64 {
		open, err := s.queue.length(context.Background())
		if err != nil {
			return math.NaN()
		}
		return float64(open)
	})
	set.NewGauge("understudy_reviews_running", func() float64 {
		s.mu.Lock()
		defer s.mu.Unlock()
		return float64(len(s.running))
	})
	return &meters{set}
}

func (m *meters) delivered(outcome string) {
	m.set.GetOrCreateCounter(fmt.Sprintf("understudy_webhooks_total{outcome=%q}", outcome)).Inc()
}

func (m *meters) retried() { m.set.GetOrCreateCounter("understudy_review_retries_total").Inc() }

func (m *meters) posted(repo, status string) {
	m.set.GetOrCreateCounter(fmt.Sprintf("understudy_review_verdicts_total{repo=%q,status=%q}", repo, status)).Inc()
}

var durationBuckets = []float64{1, 5, 15, 60, 300, 900, 3600}

func (m *meters) ended(repo, how string, began time.Time) {
	m.set.GetOrCreateCounter(fmt.Sprintf("understudy_reviews_total{repo=%q,outcome=%q}", repo, how)).Inc()
	if how == posted {
		m.set.GetOrCreatePrometheusHistogramExt(fmt.Sprintf("understudy_review_duration_seconds{repo=%q}", repo), durationBuckets).UpdateDuration(began)
	}
}

func (m *meters) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	m.set.WritePrometheus(w)
	metrics.WriteProcMetrics(w)
}
