# The lab's own CoreDNS. The cluster's is never changed.
apiVersion: v1
kind: Service
metadata:
  name: coredns
  namespace: "{{.Namespace}}"
  # It tells which lab is in a namespace that an administrator lent.
  labels: {dnslab/lab: "{{.Mark}}"}
spec:
  selector: {k8s-app: coredns}
  ports:
    - {name: udp, port: 53, protocol: UDP}
    - {name: tcp, port: 53, protocol: TCP}
