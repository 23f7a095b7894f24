# The seal. It holds only where the cluster's network plugin enforces NetworkPolicy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: seal
  namespace: "{{.Namespace}}"
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  # No other workload can ask the lab's CoreDNS, and so add to its counts.
  ingress:
    - from: [{podSelector: {}}]
  egress:
    # CoreDNS's metrics port stays shut: a pod that reaches it shows that this policy is not enforced.
    - to: [{podSelector: {}}]
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- range .Allowed}}
    - to: [{ipBlock: {cidr: "{{.}}/{{.BitLen}}"}}]
{{- end}}
{{- with .DNS}}
    # The cluster's own DNS is to be measured. A policy sees the pods behind a Service, not its address.
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{.Namespace}} }
          podSelector:
            matchLabels: { {{- range $key, $value := .Spec.Selector}}"{{$key}}": "{{$value}}", {{end -}} }
      ports:
{{- range .Spec.Ports}}
        - {port: {{.TargetPort.String}}, protocol: {{.Protocol}}}
{{- end}}
{{- end}}
