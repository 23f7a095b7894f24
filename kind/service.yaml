# A Service that is only there to be looked up. It has no selector, so no controller works for it.
apiVersion: v1
kind: Service
metadata:
  name: {{.Name}}
  namespace: {{.Namespace}}
  labels:
    # kube-proxy leaves it to a proxy of this name, and there is none. Otherwise each Service would add
    # an iptables rule that the first packet of every flow in the lab has to pass.
    service.kubernetes.io/service-proxy-name: dnslab
spec:
{{- if .Addresses}}
  clusterIP: None
{{- end}}
  ports:
    - {name: http, port: 80}
