//go:build kubernetes

package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"understudy/internal/sys/fault"
	"understudy/internal/text/lazy"
)

func hasEnded(p *corev1.Pod) bool {
	isDead := func(c corev1.ContainerStatus) bool { return c.State.Terminated != nil }
	return p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodFailed || slices.ContainsFunc(p.Status.ContainerStatuses, isDead)
}

// wroteTooMuch matches the evictions that are the pod's own doing.
var wroteTooMuch = lazy.Compile(`(?i)exceed(s|ed) (the|its) .*limit`)

// toldFate returns what the cluster says that it did to a pod, or nil. An error of the kind Unavailable may not come again.
func toldFate(p *corev1.Pod) error {
	evicted := func(why string) error { return fault.Unavailable.Errorf("the pod %s was evicted: %s", p.Name, why) }
	for _, c := range p.Status.ContainerStatuses {
		if dead := c.State.Terminated; dead != nil && dead.Reason == "OOMKilled" {
			return fault.OverLimit.Errorf("the pod %s ran out of memory; raise sandbox.memory", p.Name)
		}
	}
	switch {
	case p.Status.Reason == "Evicted" && wroteTooMuch.MatchString(p.Status.Message):
		return fault.OverLimit.Errorf("the pod %s was evicted: %s; raise sandbox.disk", p.Name, p.Status.Message)
	case p.Status.Reason == "Evicted":
		return evicted(p.Status.Message)
	case p.Status.Reason != "":
		return fault.Unavailable.Errorf("its node ended the pod %s: %s", p.Name, cmp.Or(p.Status.Message, p.Status.Reason))
	}
	for _, c := range p.Status.Conditions {
		if c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue {
			return evicted(cmp.Or(c.Message, c.Reason))
		}
	}
	if p.DeletionTimestamp != nil {
		return fault.Unavailable.Errorf("the pod %s was deleted", p.Name)
	}
	return nil
}

func fateOf(p *corev1.Pod) error {
	return cmp.Or(toldFate(p), error(fault.Unavailable.Errorf("the pod %s ended%s", p.Name, lastWordsOf(p))))
}

// lastWordsOf returns ": " and what a container's first process said as it failed, or "".
func lastWordsOf(p *corev1.Pod) string {
	for _, c := range p.Status.ContainerStatuses {
		if dead := c.State.Terminated; dead != nil && dead.Message != "" {
			return fmt.Sprintf(": %.300q, with exit code %d", strings.TrimSpace(dead.Message), dead.ExitCode)
		}
	}
	return ""
}

// fateWait is for a kubelet to report what has just happened. An evicted pod's reason comes only once all its containers are dead.
const fateWait = 6 * time.Second

// fate says why the pod's stream broke.
func (p *pod) fate() error {
	if err := p.awaitFate(); err != nil {
		return err
	}
	return fault.Unavailable.Errorf("the connection to the pod %s was lost%s", p.name, cmp.Or(lastWordsOf(p.latest()), p.stream.lastWords()))
}

func (p *pod) awaitFate() error {
	for timeout := time.After(fateWait); ; {
		latest, changed := p.look()
		if err := toldFate(latest); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-p.followed.Done():
			return nil
		case <-timeout:
			return nil
		}
	}
}
