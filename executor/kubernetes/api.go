//go:build kubernetes

package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"understudy/policy"
)

// api is a cluster's API server, in one namespace. It has no generated client, since any of those brings in every group.
type api struct {
	config    *rest.Config
	namespace string
	params    apiruntime.ParameterCodec

	core, batch, networking, authorization *rest.RESTClient
}

const (
	dialTimeout    = 5 * time.Second
	requestTimeout = 20 * time.Second
)

func connect(to Cluster, scope *policy.Scope) (_ *api, err error) {
	klog.SetLogger(logr.Discard()) // what matters comes back as an error
	a := &api{}
	if a.config, a.namespace, err = loadKubeconfig(to, scope); err != nil {
		return nil, err
	}
	a.config.UserAgent, a.config.WarningHandlerWithContext = "understudy", rest.NoWarnings{}
	a.config.QPS = -1 // the API server has its own limits
	a.config.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	scheme := apiruntime.NewScheme()
	groups := apiruntime.NewSchemeBuilder(corev1.AddToScheme, batchv1.AddToScheme, networkingv1.AddToScheme, authorizationv1.AddToScheme)
	if err := groups.AddToScheme(scheme); err != nil {
		return nil, err
	}
	a.params, a.config.NegotiatedSerializer = apiruntime.NewParameterCodec(scheme), serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.HTTPClientFor(a.config)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig: %w", err)
	}
	for group, into := range map[schema.GroupVersion]**rest.RESTClient{
		corev1.SchemeGroupVersion: &a.core, batchv1.SchemeGroupVersion: &a.batch,
		networkingv1.SchemeGroupVersion: &a.networking, authorizationv1.SchemeGroupVersion: &a.authorization,
	} {
		if *into, err = a.clientFor(group, client); err != nil {
			return nil, fmt.Errorf("the kubeconfig: %w", err)
		}
	}
	return a, nil
}

func (a *api) clientFor(group schema.GroupVersion, client *http.Client) (*rest.RESTClient, error) {
	config := rest.CopyConfig(a.config)
	if config.GroupVersion, config.APIPath = &group, "/apis"; group.Group == "" {
		config.APIPath = "/api"
	}
	return rest.RESTClientForConfigAndClient(config, client)
}

// do makes a request in the namespace. into may be nil.
func (a *api) do(ctx context.Context, request *rest.Request, into apiruntime.Object) error {
	return a.send(ctx, request.Namespace(a.namespace), into)
}

func (a *api) send(ctx context.Context, request *rest.Request, into apiruntime.Object) error {
	result := request.Timeout(requestTimeout).Do(ctx)
	err := result.Error()
	if err == nil && into != nil {
		err = result.Into(into)
	}
	switch _, isAnswer := errors.AsType[*apierrors.StatusError](err); {
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s refused the kubeconfig's credentials; log in again", a.config.Host)
	case err != nil && !isAnswer && ctx.Err() == nil:
		return fmt.Errorf("the cluster at %s does not answer: %w", a.config.Host, err)
	}
	return err
}

// delete takes the object's dependents too, and succeeds if it is gone already.
func (a *api) delete(group *rest.RESTClient, resource, name string) error {
	options := &metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := a.do(context.Background(), group.Delete().Resource(resource).Name(name).Body(options), nil); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %s/%s: %w", resource, name, err)
	}
	return nil
}

// rights are those without which no work is begun. The chart's role has them.
var rights = []authorizationv1.ResourceAttributes{
	{Verb: "create", Resource: "pods"},
	{Verb: "watch", Resource: "pods"},
	{Verb: "delete", Resource: "pods"},
	{Verb: "create", Resource: "pods", Subresource: "exec"},
	{Verb: "list", Resource: "events"},
	{Verb: "create", Group: batchv1.GroupName, Resource: "jobs"},
	{Verb: "patch", Group: batchv1.GroupName, Resource: "jobs"},
	{Verb: "delete", Group: batchv1.GroupName, Resource: "jobs"},
	{Verb: "list", Group: networkingv1.GroupName, Resource: "networkpolicies"},
}

// checkRights names all that are missing.
func (a *api) checkRights(ctx context.Context) error {
	reviews := make([]authorizationv1.SelfSubjectAccessReview, len(rights))
	asking, ctx := errgroup.WithContext(ctx)
	for i, right := range rights {
		right.Namespace, reviews[i].Spec.ResourceAttributes = a.namespace, &right
		asking.Go(func() error {
			return a.send(ctx, a.authorization.Post().Resource("selfsubjectaccessreviews").Body(&reviews[i]), &reviews[i])
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	var missing []string
	for i, right := range rights {
		if !reviews[i].Status.Allowed {
			missing = append(missing, strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Subresource, "/"))
		}
	}
	if missing != nil {
		return fmt.Errorf("in the namespace %s, you may not %s; ask for a role that allows that, or change sandbox.kubernetes.namespace",
			a.namespace, strings.Join(missing, ", nor "))
	}
	return nil
}
