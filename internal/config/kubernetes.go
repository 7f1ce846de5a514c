package config

import (
	"errors"

	"understudy/executor/kubernetes"
)

// Kubernetes says where pods run.
type Kubernetes struct {
	// By default as for kubectl, or else the service account of understudy's own pod.
	Kubeconfig string `yaml:"kubeconfig" json:"kubeconfig,omitempty"`
	// By default the kubeconfig's current one.
	Context string `yaml:"context" json:"context,omitempty"`
	// By default the context's.
	Namespace string `yaml:"namespace" json:"namespace,omitempty"`
	// A RuntimeClass of the cluster's, such as one for gVisor or Kata.
	RuntimeClass string `yaml:"runtime_class" json:"runtime_class,omitempty"`
	// Labels that a pod's node must have.
	NodeSelector map[string]string `yaml:"node_selector" json:"node_selector,omitempty"`
	// As in a pod's spec: each has `key`, `operator`, `value`, `effect` and `tolerationSeconds`.
	Tolerations []Toleration `yaml:"tolerations" json:"tolerations,omitempty"`
	// The names of secrets in the namespace, for pulling `sandbox.image`.
	ImagePullSecrets []string `yaml:"image_pull_secrets" json:"image_pull_secrets,omitempty"`
}

// Toleration has Kubernetes's own keys, so that one can be pasted in.
type Toleration struct {
	Key      string `yaml:"key" json:"key,omitempty"`
	Operator string `yaml:"operator" json:"operator,omitempty"`
	Value    string `yaml:"value" json:"value,omitempty"`
	Effect   string `yaml:"effect" json:"effect,omitempty"`
	Seconds  *int64 `yaml:"tolerationSeconds" json:"tolerationSeconds,omitempty"`
}

func (s *Sandbox) completeKubernetes(base string) error {
	if s.Kubernetes.Kubeconfig != "" {
		s.Kubernetes.Kubeconfig = absolute(s.Kubernetes.Kubeconfig, base)
	}
	switch isUsed := s.Backend == kubernetes.Name; {
	case isUsed && s.Image == "":
		return errors.New("image must name one that the cluster can pull, since a pod has none of this machine's programs")
	case isUsed && s.Runtime != "":
		return errors.New("runtime is for Docker; on Kubernetes, set sandbox.kubernetes.runtime_class")
	}
	return nil
}

func (k Kubernetes) cluster() kubernetes.Cluster {
	c := kubernetes.Cluster{
		Kubeconfig: k.Kubeconfig, Context: k.Context, Namespace: k.Namespace,
		RuntimeClass: k.RuntimeClass, NodeSelector: k.NodeSelector, ImagePullSecrets: k.ImagePullSecrets,
	}
	for _, t := range k.Tolerations {
		c.Tolerations = append(c.Tolerations, kubernetes.Toleration(t))
	}
	return c
}
