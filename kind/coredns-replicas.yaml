# Further replicas behind a CoreDNS's Service. kube-proxy joins all the slices of a Service.
# Changing this one takes a moment, where scaling the Deployment between trials would take seconds.
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: {{.Name}}
  namespace: kube-system
  labels:
    kubernetes.io/service-name: {{.Service}}
    endpointslice.kubernetes.io/managed-by: dnslab
addressType: IPv4
ports:
  - {name: dns, port: 53, protocol: UDP}
  - {name: dns-tcp, port: 53, protocol: TCP}
endpoints:
{{- range .Addresses}}
  - {addresses: [{{.}}], conditions: {ready: true}}
{{- end}}
