# A namespace for dnslab, and all the rights that it needs. dnslab does not apply this file: an
# administrator does, and binds the role. For another load.namespace, change the name throughout.
#
#   kubectl apply --filename cluster/rights.yaml
#   kubectl create rolebinding dnslab --namespace dnslab --role dnslab --user NAME
apiVersion: v1
kind: Namespace
metadata:
  name: dnslab
  labels:
    # dnslab may use this namespace, though it did not make it. "down" empties it, and leaves it there.
    dnslab/lab: lent
    pod-security.kubernetes.io/enforce: restricted
    # A mesh's proxy would stand in the measured path.
    istio-injection: disabled
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dnslab
  namespace: dnslab
rules:
  # A role gives this for its own namespace alone.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  # "get" is for WebSocket.
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
---
# Only for measuring the cluster's own DNS, whose Service the seal is opened for. On OpenShift that is
# dns-default in openshift-dns.
#
#   kubectl create rolebinding dnslab --namespace kube-system --role dnslab --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dnslab
  namespace: kube-system
rules:
  - {apiGroups: [""], resources: [services], resourceNames: [kube-dns], verbs: [get]}
