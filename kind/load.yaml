# A load pod. It waits, and dnslab starts each trial in it over the exec channel.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{.Name}}
  namespace: default
{{- if .OnDemand}}
  # It is deleted when the study under way does not need it.
  labels: {dnslab/on-demand: "true"}
{{- end}}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {k8s-app: {{.Name}}}
  template:
    metadata:
      labels: {k8s-app: {{.Name}}}
      annotations:
        # A new agent makes a new pod.
        dnslab/revision: "{{.Revision}}"
    spec:
      terminationGracePeriodSeconds: 1
      automountServiceAccountToken: false
      # The pods of one load take the nodes in turn, the control plane's included.
      nodeSelector: {kubernetes.io/hostname: {{.Node}}}
      tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
        # A closed connection would hold its port for a minute, which allows about 470 new ones a second.
        sysctls:
          - {name: net.ipv4.tcp_tw_reuse, value: "1"}
          # The search for a free port slows as they fill.
          - {name: net.ipv4.tcp_max_tw_buckets, value: "4096"}
          - {name: net.ipv4.ip_local_port_range, value: "1024 65535"}
      containers:
        - name: load
          image: {{.Image}}
          imagePullPolicy: Never
          command: [/dnslab/dnslab-agent, keep]
          # A request gives the generator its weight against the control plane. A limit would throttle it.
          resources:
            # A node of two cores has no room for more than two large ones, so dnslab raises the others' weight.
            requests: {cpu: {{if .OnDemand}}50m{{else}}400m{{end}} }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: agent, mountPath: /dnslab, readOnly: true}
            - {name: files, mountPath: /run/dnslab}
      volumes:
        - {name: agent, hostPath: {path: /dnslab}}
        - {name: files, emptyDir: {}}
