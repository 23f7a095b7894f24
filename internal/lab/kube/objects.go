package kube

import (
	"context"
	"fmt"
	"net/netip"
	"strings"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// The kinds of object that are read or deleted.
var (
	Pods        = core.SchemeGroupVersion.WithResource("pods")
	Services    = core.SchemeGroupVersion.WithResource("services")
	Namespaces  = core.SchemeGroupVersion.WithResource("namespaces")
	Deployments = schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}
	// Projects are OpenShift's view of namespaces, which ordinary users may delete.
	Projects = schema.GroupVersionResource{Group: "project.openshift.io", Version: "v1", Resource: "projects"}
)

// Get reads one object.
func Get[T any](ctx context.Context, c *Cluster, kind schema.GroupVersionResource, namespace, name string) (object T, err error) {
	found, err := c.api.Resource(kind).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &object)
	}
	return object, err
}

// List reads the objects that a label selector finds.
func List[T any](ctx context.Context, c *Cluster, kind schema.GroupVersionResource, namespace, selector string) ([]T, error) {
	list, err := c.api.Resource(kind).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	objects := make([]T, len(list.Items))
	for i, item := range list.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &objects[i]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// Delete starts to delete an object, if there is one.
func (c *Cluster) Delete(ctx context.Context, kind schema.GroupVersionResource, namespace, name string) error {
	if err := c.api.Resource(kind).Namespace(namespace).Delete(ctx, name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Apply creates or updates the object in a manifest.
func (c *Cluster) Apply(ctx context.Context, manifest string) error {
	return c.send(manifest, "applying", func(api dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := api.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: "dnslab", Force: true})
		return err
	})
}

// Create creates the object in a manifest, and fails if there is one of its name.
func (c *Cluster) Create(ctx context.Context, manifest string) error {
	return c.send(manifest, "creating", func(api dynamic.ResourceInterface, object *unstructured.Unstructured) error {
		_, err := api.Create(ctx, object, metav1.CreateOptions{FieldManager: "dnslab"})
		return err
	})
}

func (c *Cluster) send(manifest, doing string, request func(dynamic.ResourceInterface, *unstructured.Unstructured) error) error {
	var object unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &object); err != nil {
		return fmt.Errorf("reading a manifest: %w", err)
	}
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	if err := request(c.api.Resource(resource).Namespace(object.GetNamespace()), &object); err != nil {
		return fmt.Errorf("%s the %s %s: %w", doing, object.GetKind(), object.GetName(), err)
	}
	return nil
}

// May asks whether the user has a right in a namespace. The resource is written as for kubectl:
// deployments.apps, or pods/exec.
func (c *Cluster) May(ctx context.Context, namespace, verb, resource string) (bool, error) {
	resource, subresource, _ := strings.Cut(resource, "/")
	resource, group, _ := strings.Cut(resource, ".")
	reviews := schema.GroupVersionResource{Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectaccessreviews"}
	review, err := c.api.Resource(reviews).Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": reviews.GroupVersion().String(), "kind": "SelfSubjectAccessReview",
		"spec": map[string]any{"resourceAttributes": map[string]any{
			"namespace": namespace, "verb": verb, "group": group, "resource": resource, "subresource": subresource,
		}},
	}}, metav1.CreateOptions{})
	if err != nil {
		return false, err
	}
	allowed, _, err := unstructured.NestedBool(review.Object, "status", "allowed")
	return allowed, err
}

// The owner has Kubernetes remove the Service with its Deployment.
const dnsService = `apiVersion: v1
kind: Service
metadata:
  name: %[1]s
  namespace: %[2]q
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: %[1]s, uid: %[3]q}]
spec:
  selector: {k8s-app: %[1]s}
  ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53, protocol: TCP}]
`

// Expose gives a Deployment's pods a Service of the same name for DNS, and returns its address.
func (c *Cluster) Expose(ctx context.Context, namespace, name string) (netip.Addr, error) {
	owner, err := Get[apps.Deployment](ctx, c, Deployments, namespace, name)
	if err == nil {
		err = c.Apply(ctx, fmt.Sprintf(dnsService, name, namespace, owner.UID))
	}
	var service core.Service
	if err == nil {
		service, err = Get[core.Service](ctx, c, Services, namespace, name)
	}
	if err != nil {
		return netip.Addr{}, fmt.Errorf("giving %s a Service: %w", name, err)
	}
	return netip.ParseAddr(service.Spec.ClusterIP)
}
