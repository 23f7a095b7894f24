# All that dnslab needs of a cluster. It does not apply this file: an administrator does, and binds the role.
#
#   kubectl apply --filename cluster/rights.yaml
#   kubectl create clusterrolebinding dnslab --clusterrole dnslab --user NAME
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: dnslab
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [create]}
  # The name is load.namespace.
  - {apiGroups: [""], resources: [namespaces], resourceNames: [dnslab], verbs: [get, delete]}
  # The rest is used within that namespace, and to read the address of the cluster's own DNS.
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, create, patch, delete]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, patch]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  # "get" is for WebSocket.
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
