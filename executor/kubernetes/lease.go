//go:build kubernetes

package kubernetes

import (
	"context"
	"fmt"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// leaseLife is how long a server's pods outlast its last word.
var leaseLife = 90 * time.Second

// lease is a Job that runs nothing, and owns all of one server's pods. The server keeps putting its deadline off.
// Once that passes, Kubernetes deletes the Job, and so the pods. No server ever looks for another's.
type lease struct {
	*cluster

	mu            sync.Mutex
	job           *batchv1.Job
	made, renewed time.Time
	holders       int
	strays        []string // pods that are yet to be deleted
}

func newLease(c *cluster) *lease {
	l := &lease{cluster: c}
	c.beside(l.keep)
	return l
}

// now goes by the wall clock, which also runs while a laptop sleeps.
func now() time.Time { return time.Now().Round(0) }

// hold returns the owner for a new pod. The lease is kept up until release.
func (l *lease) hold(ctx context.Context) (owner metav1.OwnerReference, release func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.job != nil && now().Sub(l.renewed) > leaseLife/3 {
		err = l.renew(ctx)
	}
	if l.job == nil && err == nil {
		err = l.create(ctx)
	}
	if err != nil {
		return owner, nil, err
	}
	l.holders++
	release = func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.holders--
	}
	return metav1.OwnerReference{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Name: l.job.Name, UID: l.job.UID}, release, nil
}

func (l *lease) create(ctx context.Context) error {
	job := &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: newName(), Labels: labelsFor(roleLease)},
		Spec: batchv1.JobSpec{
			Parallelism: new(int32(0)), ActiveDeadlineSeconds: new(int64(leaseLife.Seconds())), TTLSecondsAfterFinished: new(int32(0)),
			Template: corev1.PodTemplateSpec{Spec: beaconPod(l.opts).Spec},
		},
	}
	began := now()
	if err := l.api.do(context.WithoutCancel(ctx), l.api.batch.Post().Resource("jobs").Body(job), job); err != nil {
		return err
	}
	l.job, l.made, l.renewed = job, began, began
	return nil
}

// renew forgets a Job that has ended.
func (l *lease) renew(ctx context.Context) error {
	var job batchv1.Job
	began := now()
	patch := fmt.Appendf(nil, `{"spec": {"activeDeadlineSeconds": %d}}`, int64((began.Sub(l.made) + leaseLife).Seconds()))
	err := l.api.do(ctx, l.api.batch.Patch(types.MergePatchType).Resource("jobs").Name(l.job.Name).Body(patch), &job)
	if apierrors.IsNotFound(err) || len(job.Status.Conditions) > 0 || job.DeletionTimestamp != nil {
		l.job = nil
		return nil
	}
	if err == nil {
		l.renewed = began
	}
	return err
}

func (l *lease) keep() {
	for {
		select {
		case <-l.life.Done():
			return
		case <-time.After(leaseLife / 5):
		}
		l.mu.Lock()
		if l.job != nil && l.holders > 0 {
			_ = l.renew(l.life) // there are four more tries
		}
		strays := l.strays
		l.strays = nil
		l.mu.Unlock()
		l.sweep(strays)
	}
}

// removeLater takes pods that could not be deleted. They would last as long as this server is at work.
func (l *lease) removeLater(pods ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.strays = append(l.strays, pods...)
}

// sweep stops at a failure, which would put off the next renewal again for each pod.
func (l *lease) sweep(pods []string) {
	for i, name := range pods {
		if l.life.Err() != nil || l.api.delete(l.api.core, "pods", name) != nil {
			l.removeLater(pods[i:]...)
			return
		}
	}
}

func (l *lease) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.job == nil {
		return nil
	}
	return l.api.delete(l.api.batch, "jobs", l.job.Name)
}
