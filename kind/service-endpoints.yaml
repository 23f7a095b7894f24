# The endpoints of a headless Service, with addresses that are kept for documentation (RFC 5737).
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: {{.Name}}
  namespace: {{.Namespace}}
  labels:
    kubernetes.io/service-name: {{.Name}}
    endpointslice.kubernetes.io/managed-by: dnslab
    # kube-proxy does not watch these.
    service.kubernetes.io/headless: ""
addressType: IPv4
ports:
  - {name: http, port: 80}
endpoints:
{{- range .Addresses}}
  - {addresses: [{{.}}], conditions: {ready: true}}
{{- end}}
