//go:build kubernetes

package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"understudy/internal/text/lazy"
)

const (
	// startTimeout is for a pod that has a node. Most of it is for the pull of an image.
	startTimeout = 10 * time.Minute
	eventsEvery  = 5 * time.Second
)

func (c *cluster) createPod(ctx context.Context, wanted *corev1.Pod) (*corev1.Pod, error) {
	for room := (waiting{isPatient: c.opts.Busy}); ; {
		var made corev1.Pod
		err := c.api.do(context.WithoutCancel(ctx), c.api.core.Post().Resource("pods").Body(wanted), &made)
		if err == nil {
			return &made, nil
		}
		mayPass := apierrors.IsConflict(err) || apierrors.IsForbidden(err) && lacksRoom.MatchString(err.Error()) // a conflict is over the quota's count
		if err = fmt.Errorf("the cluster refused a pod: %w", err); mayPass {
			err = room.giveUp(err)
		}
		if err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

// awaitStart returns as soon as the pod runs, or it is clear that it will not.
func (p *pod) awaitStart(ctx context.Context) error {
	room := waiting{isPatient: p.opts.Busy}
	scheduled, looked := time.Now(), time.Now()
	for {
		latest, changed := p.look()
		if err := whyNotStarted(latest); err != nil || hasStarted(latest) {
			p.addresses = addressesOf(latest)
			return err
		}
		if refusal := whyUnscheduled(latest); refusal != "" {
			scheduled = time.Now()
			if err := room.giveUp(fmt.Errorf("no node can take the pod: %s", refusal)); err != nil {
				return err
			}
		} else if time.Since(scheduled) > startTimeout {
			return fmt.Errorf("the pod has not started in %v", startTimeout)
		} else if time.Since(looked) > eventsEvery {
			if looked = time.Now(); latest.Spec.NodeName != "" {
				if err := p.whyStuck(ctx); err != nil {
					return err
				}
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-time.After(time.Second):
		}
	}
}

func hasStarted(p *corev1.Pod) bool {
	waits := func(c corev1.ContainerStatus) bool { return c.State.Running == nil }
	return len(p.Status.ContainerStatuses) == len(p.Spec.Containers) && !slices.ContainsFunc(p.Status.ContainerStatuses, waits) && len(p.Status.PodIPs) > 0
}

func whyUnscheduled(p *corev1.Pod) string {
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable {
			message, _, _ := strings.Cut(c.Message, " preemption:")
			return strings.TrimSuffix(message, " no new claims to deallocate,")
		}
	}
	return ""
}

var (
	failedPulls = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
	lacksShell  = lazy.Compile(`"sh": executable file not found|executable file .sh. not found|error finding executable "sh"`)
)

// whyNotStarted returns nil while the pod may yet start.
func whyNotStarted(p *corev1.Pod) error {
	for _, c := range p.Status.ContainerStatuses {
		var reason, message string
		if state := c.State.Waiting; state != nil {
			reason, message = state.Reason, state.Message
		} else if state := c.State.Terminated; state != nil {
			reason, message = state.Reason, state.Message
		}
		switch image := p.Spec.Containers[0].Image; {
		case slices.Contains(failedPulls, reason):
			return fmt.Errorf("the image %s cannot be pulled: %s; correct sandbox.image, or set sandbox.kubernetes.image_pull_secrets", image, message)
		case lacksShell.MatchString(message):
			return fmt.Errorf("the image %s has no shell; set sandbox.image to one with sh", image)
		case strings.HasSuffix(reason, "Error") && message != "":
			return fmt.Errorf("the pod's container could not be started: %s", message)
		}
	}
	if hasEnded(p) {
		return fateOf(p)
	}
	return nil
}

// whyStuck finds the failures that a kubelet tells only in events, and tries again for ever.
func (p *pod) whyStuck(ctx context.Context) error {
	var events corev1.EventList
	about := "involvedObject.name=" + p.name + ",reason=FailedCreatePodSandBox"
	if err := p.api.do(ctx, p.api.core.Get().Resource("events").Param("fieldSelector", about), &events); err != nil {
		return err
	}
	var times int32
	for _, e := range events.Items {
		if times += max(e.Count, 1); times > 1 || strings.Contains(e.Message, "runtime") {
			return fmt.Errorf("its node cannot start the pod: %s", e.Message)
		}
	}
	return nil
}
