package mcp

import (
	"cmp"
	"fmt"
	"net/http"
	"runtime"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"github.com/felixge/httpsnoop"
)

// meters counts calls and requests for Prometheus. No label holds a caller's text.
type meters struct {
	set     *metrics.Set
	running *metrics.Gauge
}

func newMeters() *meters {
	set := metrics.NewSet()
	set.NewGauge("go_goroutines", func() float64 { return float64(runtime.NumGoroutine()) })
	return &meters{set: set, running: set.NewGauge("understudy_tool_calls_running", nil)}
}

var durationBuckets = []float64{0.01, 0.05, 0.25, 1, 5, 15, 60, 300, 900}

// call counts a call of a tool, until end is given its error.
func (m *meters) call(tool string) (end func(error)) {
	began := time.Now()
	m.running.Inc()
	return func(err error) {
		outcome := "ok"
		if m.running.Dec(); err != nil {
			outcome = "error"
		}
		m.set.GetOrCreateCounter(fmt.Sprintf("understudy_tool_calls_total{tool=%q,outcome=%q}", tool, outcome)).Inc()
		m.set.GetOrCreatePrometheusHistogramExt(fmt.Sprintf("understudy_tool_call_duration_seconds{tool=%q}", tool), durationBuckets).UpdateDuration(began)
	}
}

func (m *meters) count(routes *http.ServeMux, next http.Handler) http.Handler {
	metrics.ExposeMetadata(true)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		route := ""
		if _, pattern := routes.Handler(r); pattern == r.URL.Path || pattern == "GET "+r.URL.Path || r.URL.Path == "/" {
			route = r.URL.Path
		}
		code := httpsnoop.CaptureMetrics(next, w, r).Code
		m.set.GetOrCreateCounter(fmt.Sprintf(`understudy_http_requests_total{route=%q,code="%d"}`, cmp.Or(route, "other"), code)).Inc()
	})
}

func (m *meters) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	m.set.WritePrometheus(w)
	metrics.WriteProcMetrics(w)
}
