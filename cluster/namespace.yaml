# Holds all that dnslab makes in a cluster of the user's. "down" deletes it.
apiVersion: v1
kind: Namespace
metadata:
  name: "{{.Namespace}}"
  labels:
    # dnslab neither uses nor deletes a namespace without its own mark.
    dnslab/lab: "{{.Mark}}"
    pod-security.kubernetes.io/enforce: restricted
    # A mesh's proxy would stand in the measured path.
    istio-injection: disabled
