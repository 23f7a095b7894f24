// Package kube does the few things that the lab needs of a Kubernetes cluster. It uses the dynamic
// client, since the typed one would add minutes to a first build.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/yaml"
)

// Cluster is a connection to a cluster.
type Cluster struct {
	config *rest.Config
	api    dynamic.Interface
	// direct means that no proxy stands before the API.
	direct bool
}

// Connect reads the kubeconfig at path, and no other.
func Connect(path string) (*Cluster, error) {
	config, err := clientcmd.BuildConfigFromFlags("", path)
	if err != nil {
		return nil, fmt.Errorf("reading the lab's kubeconfig: %w", err)
	}
	return connect(config, true)
}

// Open connects through a named context of the user's kubeconfig: the file at path, or with none,
// the files that kubectl reads. It never uses the current context, and writes no file.
func Open(path, name string) (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	// Migration copies old files into ~/.kube.
	rules.ExplicitPath, rules.MigrationRules = path, nil
	files, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if name == "" || files.Contexts[name] == nil {
		return nil, fmt.Errorf("%s has no context %q: set load.context to one of %q, or load.kubeconfig to another file",
			strings.Join(rules.GetLoadingPrecedence(), ", "), name, slices.Sorted(maps.Keys(files.Contexts)))
	}
	// With no way back to the files, a refreshed token is not saved in them.
	config, err := clientcmd.NewNonInteractiveClientConfig(*files, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the context %s: %w", name, err)
	}
	config.Timeout = 20 * time.Second
	return connect(config, false)
}

// The library would log each closed stream to the user's terminal.
var silence = sync.OnceFunc(func() { klog.SetLogger(klog.Logger{}) })

func connect(config *rest.Config, direct bool) (*Cluster, error) {
	silence()
	// The default of 5 requests a second would slow every wait.
	config.QPS = -1
	api, err := dynamic.NewForConfig(config)
	return &Cluster{config, api, direct}, err
}

// Server is the address of the API.
func (c *Cluster) Server() string { return c.config.Host }

// Version is that of Kubernetes.
func (c *Cluster) Version(ctx context.Context) (string, error) {
	var info version.Info
	err := c.read(ctx, "/version", &info)
	return info.GitVersion, err
}

// Serves reports whether the cluster has an API group.
func (c *Cluster) Serves(ctx context.Context, group string) (bool, error) {
	var all metav1.APIGroupList
	err := c.read(ctx, "/apis", &all)
	return slices.ContainsFunc(all.Groups, func(g metav1.APIGroup) bool { return g.Name == group }), err
}

func (c *Cluster) read(ctx context.Context, path string, into any) error {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.config))
	if err != nil {
		return err
	}
	data, err := client.Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// Patch changes a Deployment with a strategic merge patch in YAML.
func (c *Cluster) Patch(ctx context.Context, namespace, name, patch string) error {
	data, err := yaml.YAMLToJSON([]byte(patch))
	if err == nil {
		_, err = c.api.Resource(Deployments).Namespace(namespace).Patch(ctx, name, types.StrategicMergePatchType, data, metav1.PatchOptions{})
	}
	if err != nil {
		return fmt.Errorf("patching the Deployment %s: %w", name, err)
	}
	return nil
}

// Prune deletes the Deployments that have a label, but for those named.
func (c *Cluster) Prune(ctx context.Context, namespace, label string, keep []string) error {
	all, err := List[metav1.PartialObjectMetadata](ctx, c, Deployments, namespace, label)
	if err != nil {
		return fmt.Errorf("listing Deployments: %w", err)
	}
	for _, item := range all {
		if !slices.Contains(keep, item.Name) {
			err = errors.Join(err, c.Delete(ctx, Deployments, namespace, item.Name))
		}
	}
	return err
}

// ReadyPod returns a ready pod that has the label k8s-app=app and that wanted accepts, or says what
// keeps the pods from being ready.
func (c *Cluster) ReadyPod(ctx context.Context, namespace, app string, wanted func(core.Pod) bool) (core.Pod, error) {
	pods, err := c.Pods(ctx, namespace, "k8s-app="+app)
	if err != nil {
		return core.Pod{}, err
	}
	why := "there is none yet"
	for _, pod := range pods {
		if !wanted(pod) {
			continue
		}
		if why = Unready(pod); why == "" {
			return pod, nil
		}
	}
	return core.Pod{}, fmt.Errorf("no %s pod is ready: %s", app, why)
}

// Pods returns the pods that a label selector finds, but for those that are being deleted.
func (c *Cluster) Pods(ctx context.Context, namespace, selector string) ([]core.Pod, error) {
	pods, err := List[core.Pod](ctx, c, Pods, namespace, selector)
	return slices.DeleteFunc(pods, func(pod core.Pod) bool { return pod.DeletionTimestamp != nil }), err
}

// Unready says what keeps a pod from being ready, or returns nothing.
func Unready(pod core.Pod) string {
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(s core.ContainerStatus) bool { return s.Ready }) {
		return ""
	}
	why := strings.TrimSpace(fmt.Sprint(pod.Name, " is ", pod.Status.Phase, " ", pod.Status.Message))
	for _, condition := range pod.Status.Conditions {
		if condition.Type == core.PodScheduled && condition.Message != "" {
			why += ": " + condition.Message
		}
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil {
			return strings.TrimSpace(why + ": " + waiting.Reason + " " + waiting.Message)
		}
	}
	return why
}
