package mcp

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"understudy/internal/app"
	"understudy/internal/config"
	"understudy/internal/state/job"
	"understudy/internal/text/schema"
)

type jobArgs struct {
	JobID string `json:"job_id"`
}

type gotJob struct {
	Job job.Snapshot `json:"job"`
}

type jobList struct {
	Jobs  []job.Snapshot `json:"jobs"`
	Older int            `json:"older,omitempty"`
}

const maxListedJobs = 20

// longestWait is within the five minutes after which clients give a call up, and with it the result.
var longestWait = 280 * time.Second

type waitArgs struct {
	Seconds config.Seconds `json:"seconds" jsonschema:"280 at a time"`
	JobID   string         `json:"job_id,omitempty"`
}

type waited struct {
	WaitedS float64       `json:"waited_s"`
	Job     *job.Snapshot `json:"job,omitempty"`
}

type jobAction string

func (jobAction) JSONSchema() *jsonschema.Schema {
	return schema.Enum("pause", "resume", "cancel", "inject")
}

type controlArgs struct {
	JobID   string    `json:"job_id"`
	Action  jobAction `json:"action"`
	Message string    `json:"message,omitempty" jsonschema:"for inject: an instruction that the model sees at its next step"`
}

type controlled struct {
	JobID   string    `json:"job_id"`
	Action  jobAction `json:"action"`
	Control struct {
		Paused         bool `json:"paused"`
		Cancelled      bool `json:"cancelled"`
		MailboxPending int  `json:"mailbox_pending"`
	} `json:"control"`
}

func jobTools() []tool {
	return []tool{
		define("wait", reads, "Wait for a job_id, and return its result. Not for a call that returned none.",
			func(ctx context.Context, c *app.Call, args waitArgs) (result waited, err error) {
				if args.Seconds < 0 || args.Seconds > 600 {
					return result, errors.New("seconds must be from 0 to 600")
				}
				began := time.Now()
				ctx, cancel := context.WithTimeout(ctx, min(args.Seconds.Duration(), longestWait))
				defer cancel()
				if args.JobID == "" {
					<-ctx.Done()
				} else {
					result.Job = &job.Snapshot{}
					*result.Job, err = c.AwaitJob(ctx, args.JobID)
				}
				result.WaitedS = math.Round(time.Since(began).Seconds()*100) / 100
				return result, err
			}),
		define("get_job", reads, "Show a job: its progress or, once it has ended, its result. Not for polling: use wait.",
			func(ctx context.Context, c *app.Call, args jobArgs) (gotJob, error) {
				now, err := c.Job(ctx, args.JobID)
				return gotJob{now}, err
			}),
		define("list_jobs", reads, "List the newest jobs, without their results. Not to wait for one: use wait.",
			func(ctx context.Context, c *app.Call, _ noArgs) (jobList, error) {
				all, err := c.Jobs(ctx)
				shown := min(len(all), maxListedJobs)
				return jobList{all[:shown], len(all) - shown}, err
			}),
		define("control_job", stages, "Cancel a job, which stages what it has. A run_local_agent job can also be paused, resumed, or given a further instruction. Not for a job that has ended.",
			func(ctx context.Context, c *app.Call, args controlArgs) (controlled, error) {
				now, err := c.ControlJob(ctx, args.JobID, string(args.Action), args.Message)
				result := controlled{JobID: args.JobID, Action: args.Action}
				result.Control.Paused, result.Control.Cancelled, result.Control.MailboxPending = now.Paused, now.Cancelled, now.Mailbox
				return result, err
			}),
	}
}
