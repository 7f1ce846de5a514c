//go:build kubernetes

package kubernetes

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"understudy/executor/internal/guest"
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

func selecting(role string) metav1.LabelSelector {
	return metav1.LabelSelector{MatchLabels: map[string]string{roleLabel: role}}
}

// neededPolicies are the chart's too. All servers in a namespace share them, so they stay.
// The beacons' is open to all, so that nothing but a sandbox's own policy can stop its knock.
func neededPolicies() (sandboxes, beacons *networkingv1.NetworkPolicy) {
	port := []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(guest.BeaconPort))}}
	policyFor := func(name, role string) *networkingv1.NetworkPolicy {
		both := []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}
		return &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: networkingv1.NetworkPolicySpec{PodSelector: selecting(role), PolicyTypes: both}}
	}
	sandboxes, beacons = policyFor("understudy-sandboxes", roleSandbox), policyFor("understudy-beacons", roleBeacon)
	sandboxes.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{Ports: port, From: []networkingv1.NetworkPolicyPeer{{PodSelector: new(selecting(roleBeacon))}}}}
	beacons.Spec.Ingress, beacons.Spec.Egress = []networkingv1.NetworkPolicyIngressRule{{Ports: port}}, []networkingv1.NetworkPolicyEgressRule{{Ports: port}}
	return sandboxes, beacons
}

// ensurePolicies sees to it that a sandbox may send nothing. It returns the version of the policy that says so.
func (a *api) ensurePolicies(ctx context.Context) (version string, err error) {
	for range 3 { // another call may be making the two as well
		if version, err = a.findOrMakePolicies(ctx); !apierrors.IsAlreadyExists(err) {
			break
		}
	}
	return version, err
}

func (a *api) findOrMakePolicies(ctx context.Context) (version string, err error) {
	var all networkingv1.NetworkPolicyList
	if err := a.do(ctx, a.networking.Get().Resource("networkpolicies"), &all); err != nil {
		return "", err
	}
	if err := checkNoWayOut(all.Items); err != nil {
		return "", err
	}
	sandboxes, beacons := neededPolicies()
	for _, needed := range []*networkingv1.NetworkPolicy{sandboxes, beacons} {
		isLike := func(one networkingv1.NetworkPolicy) bool { return equality.Semantic.DeepEqual(one.Spec, needed.Spec) }
		if i := slices.IndexFunc(all.Items, isLike); i >= 0 {
			*needed = all.Items[i]
		} else if err := a.do(ctx, a.networking.Post().Resource("networkpolicies").Body(needed), needed); err != nil {
			return "", fmt.Errorf("the namespace %s lacks the NetworkPolicy %s as docs/how-to/kubernetes.md gives it, and it could not be made: %w", a.namespace, needed.Name, err)
		}
	}
	return fmt.Sprint(sandboxes.UID, "/", sandboxes.Generation), nil
}

// checkNoWayOut looks at them all. Policies add up, so a knock at one listener cannot show that.
func checkNoWayOut(all []networkingv1.NetworkPolicy) error {
	for _, one := range all {
		selector, err := metav1.LabelSelectorAsSelector(&one.Spec.PodSelector)
		if err != nil {
			return fmt.Errorf("the NetworkPolicy %s: %w", one.Name, err)
		}
		if selector.Matches(labels.Set(labelsFor(roleSandbox))) && slices.Contains(one.Spec.PolicyTypes, networkingv1.PolicyTypeEgress) && len(one.Spec.Egress) > 0 {
			return fmt.Errorf("the NetworkPolicy %s gives a way out to pods with the label %s=%s; leave those out of it, or use a namespace of their own",
				one.Name, roleLabel, roleSandbox)
		}
	}
	return nil
}
