//go:build kubernetes

package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"os"
	goruntime "runtime"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"

	"understudy/executor/internal/host"
	"understudy/policy"
)

func loadingRules(to Cluster) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = to.Kubeconfig, nil, false
	return rules
}

// checkOutsideProject refuses a file that pods would be sent, and that a change could give a program to run.
func checkOutsideProject(files []string, scope *policy.Scope) error {
	for _, file := range files {
		real := policy.RealPath(file)
		if _, err := os.Stat(file); err == nil && scope.Shows(real) && scope.CheckShown(real) == nil {
			return fmt.Errorf("%s opens the cluster, and lies in the project; move it out, or add it to deny_globs", file)
		}
	}
	return nil
}

// checkOutsideMounts does the same for the other folders that a pod is sent.
func checkOutsideMounts(files []string, dirs []host.Dir) error {
	for _, file := range files {
		holds := func(dir string) bool { return policy.Within(dir, policy.RealPath(file)) }
		for _, dir := range dirs {
			if _, err := os.Stat(file); err == nil && holds(dir.Path) && !slices.ContainsFunc(dir.Hide, holds) {
				return fmt.Errorf("%s opens the cluster, and lies in %s, which pods are sent; move it out, or narrow sandbox.mounts", file, dir.Path)
			}
		}
	}
	return nil
}

func kubeconfigs(to Cluster) []string { return loadingRules(to).GetLoadingPrecedence() }

// credentials lists the files that may open the cluster. Some may be "", or not exist.
func (c *cluster) credentials() []string {
	return append(kubeconfigs(c.opts.Cluster), c.api.config.BearerTokenFile, c.api.config.KeyFile)
}

// loadKubeconfig falls back on the service account of the pod that this server runs in.
func loadKubeconfig(to Cluster, scope *policy.Scope) (_ *rest.Config, namespace string, err error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: to.Context, Context: clientapi.Context{Namespace: to.Namespace}}
	loaded := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loadingRules(to), overrides)
	config, err := loaded.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("there is no kubeconfig that names a cluster; set sandbox.kubernetes.kubeconfig or KUBECONFIG")
	}
	if err == nil {
		namespace, _, err = loaded.Namespace()
	}
	if err == nil && config.ExecProvider != nil {
		err = confinePlugin(config.ExecProvider, scope)
	}
	if err != nil {
		return nil, "", fmt.Errorf("the kubeconfig: %w", err)
	}
	return config, namespace, nil
}

// confinePlugin has the program that gives credentials run as any helper does: with no code of the project's, and not on our input.
func confinePlugin(plugin *clientapi.ExecConfig, scope *policy.Scope) error {
	helper, err := scope.HelperCommand(context.Background(), plugin.Command, plugin.Args...)
	if err != nil {
		return err
	}
	var scrubbed []clientapi.ExecEnvVar
	for _, item := range helper.Env {
		if name, value, _ := strings.Cut(item, "="); value != os.Getenv(name) {
			scrubbed = append(scrubbed, clientapi.ExecEnvVar{Name: name, Value: value})
		}
	}
	plugin.Command, plugin.Env, plugin.StdinUnavailable = helper.Path, slices.Concat(scrubbed, plugin.Env), true
	if goruntime.GOOS != "windows" { // client-go would start it in the project's folder
		plugin.Command, plugin.Args = "/bin/sh", slices.Concat([]string{"-c", `cd "$0" && exec "$@"`, helper.Dir}, helper.Args)
	}
	return nil
}
