package mcp

import (
	"testing"
	"time"

	"understudy/internal/app"
	. "understudy/internal/dev/testkit"
	"understudy/internal/model/modeltest"
)

func TestAFullQueueSaysToRetry(t *testing.T) {
	t.Setenv("UNDERSTUDY_HTTP_TOKEN", token)
	asked := make(chan struct{})
	models := modeltest.Start(modeltest.Turn{Hang: true, Before: func() { close(asked) }}, modeltest.Turn{Say: "Second"})
	server, _ := newServerFor(t, app.ServeHTTP, models, "agent_sync_grace_ms: 2000\nhttp: {max_calls: 1, max_queue: 1, shutdown_grace_s: 0}", nil)
	s := serveHTTP(t, server).connect(newClient(), "2025-11-25")
	const ask = `{"prompt":"x"}`
	first := resultOf[app.Detached](s, "complete", ask)
	<-asked
	second := resultOf[app.Detached](s, "complete", ask)
	for server.metrics.running.Get() < 2 {
		time.Sleep(time.Millisecond)
	}
	s.refused("complete", ask, "busy", "retry")
	resultOf[controlled](s, "control_job", `{"job_id":"`+first.JobID+`","action":"cancel"}`)
	WantText(t, string(resultOf[waited](s, "wait", `{"seconds":60,"job_id":"`+second.JobID+`"}`).Job.Result), "Second")
}
