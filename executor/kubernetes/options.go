// Package kubernetes is the back end on a cluster: each container is a throwaway pod, and the roots are copied to it.
// It is built only with the tag kubernetes, since its client is large.
package kubernetes

import "understudy/executor"

// Name is the back end's, in sandbox.backend.
const Name = "kubernetes"

// Options configures the back end.
type Options struct {
	executor.Options
	Cluster
	Image string
}

// Cluster says where pods run. What is empty is as kubectl would have it.
type Cluster struct {
	Kubeconfig, Context, Namespace string

	RuntimeClass     string
	NodeSelector     map[string]string
	Tolerations      []Toleration
	ImagePullSecrets []string
}

// Toleration is as in a pod's spec.
type Toleration struct {
	Key, Operator, Value, Effect string
	Seconds                      *int64
}
