//go:build kubernetes

package kubernetes

import (
	"context"
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// The label that says what a pod or a job is for.
const (
	roleLabel   = "understudy/role"
	roleSandbox = "sandbox"
	roleBeacon  = "beacon"
	roleLease   = "lease"
)

func labelsFor(role string) map[string]string {
	return map[string]string{roleLabel: role, "app.kubernetes.io/managed-by": "understudy", "sidecar.istio.io/inject": "false"}
}

// isolating is the policy that a server makes where there is none. All servers in the namespace share it, so it stays.
func isolating() *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: "understudy-sandboxes"},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{roleLabel: roleSandbox}},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		},
	}
}

// ensurePolicy sees to it that the policies let a sandbox send nothing, and reports whether they did so already.
// Policies add up, so a knock at one listener cannot show that.
func (a *api) ensurePolicy(ctx context.Context) (wasThere bool, err error) {
	var all networkingv1.NetworkPolicyList
	if err := a.do(ctx, a.networking.Get().Resource("networkpolicies"), &all); err != nil {
		return false, err
	}
	for _, one := range all.Items {
		selector, err := metav1.LabelSelectorAsSelector(&one.Spec.PodSelector)
		if err != nil {
			return false, fmt.Errorf("the NetworkPolicy %s: %w", one.Name, err)
		}
		if !selector.Matches(labels.Set(labelsFor(roleSandbox))) || !slices.Contains(one.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			continue
		}
		if wasThere = true; len(one.Spec.Egress) > 0 {
			return false, fmt.Errorf("the NetworkPolicy %s gives a way out to pods with the label %s=%s; leave those out of it, or use a namespace of their own",
				one.Name, roleLabel, roleSandbox)
		}
	}
	if wasThere {
		return true, nil
	}
	own := isolating()
	isTaken := slices.ContainsFunc(all.Items, func(one networkingv1.NetworkPolicy) bool { return one.Name == own.Name })
	err = a.do(ctx, a.networking.Post().Resource("networkpolicies").Body(own), nil)
	if err != nil && (isTaken || !apierrors.IsAlreadyExists(err)) {
		return false, fmt.Errorf("no NetworkPolicy in the namespace %s denies egress to pods with the label %s=%s, and none could be made: %w",
			a.namespace, roleLabel, roleSandbox, err)
	}
	return false, nil
}
