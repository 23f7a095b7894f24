# Changes to the cluster's own CoreDNS Deployment, as a strategic merge patch.
spec:
  # The article's pod is served by the one CoreDNS on its node.
  replicas: 1
  strategy:
    $patch: replace
    type: Recreate
  template:
    metadata:
      annotations:
        # A new agent or Corefile makes a new pod.
        dnslab/revision: "{{.Revision}}"
    spec:
      terminationGracePeriodSeconds: 1
      nodeSelector: {kubernetes.io/hostname: {{.Node}}}
      # The kubelet, which has no resolv.conf to hand down, would write "search .", and autopath fails on that.
      dnsPolicy: None
      dnsConfig: {nameservers: [127.0.0.1]}
      securityContext:
        sysctls:
          - {name: net.ipv4.ip_unprivileged_port_start, value: "0"}
      containers:
        - name: coredns
{{- with .Image}}
          # The version in images/pins.env, whichever one the node's Kubernetes comes with.
          image: {{.}}
{{- end}}
          # A ConfigMap takes up to a minute to reach a pod. Under the agent, dnslab can restart
          # CoreDNS with a scenario's Corefile in under a second, and read its cgroup with no shell.
          command: [/dnslab/dnslab-agent, keep, /coredns]
          args: [-conf, /etc/coredns/Corefile]
          # Probes would take such a restart for a fault.
          livenessProbe: null
          readinessProbe: null
          # OpenShift sets no limit on CoreDNS.
          resources:
            limits: null
          volumeMounts:
            - {name: agent, mountPath: /dnslab, readOnly: true}
            - {name: files, mountPath: /run/dnslab}
      volumes:
        - {name: agent, hostPath: {path: /dnslab}}
        - {name: files, emptyDir: {}}
