# A load pod, an actor's pod or the lab's CoreDNS, within the restricted Pod Security profile.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{.Name}}
  namespace: "{{.Namespace}}"
  labels:
    dnslab/group: {{.Group}}
{{- if .OnDemand}}
    # It is deleted when the study under way does not need it.
    dnslab/on-demand: "true"
{{- end}}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {k8s-app: {{.Name}}}
  template:
    metadata:
      labels: {k8s-app: {{.Name}}, dnslab/group: {{.Group}}{{if .OnDemand}}, dnslab/on-demand: "true"{{end}} }
      annotations:
        # A new agent makes a new pod.
        dnslab/revision: "{{.Revision}}"
    spec:
      terminationGracePeriodSeconds: 1
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The images are built for one architecture.
      nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: {{.Arch}}}
      # The pods of one load go to different nodes, unless those have no room.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {dnslab/group: {{.Group}}}
      # The cluster's resolver would pass names on to the Internet.
      dnsPolicy: None
      dnsConfig:
        nameservers: ["{{.Resolver}}"]
      securityContext:
        runAsNonRoot: true
{{- if not .OpenShift}}
        # OpenShift assigns these from the namespace's own range, and refuses any other.
        runAsUser: 65534
        runAsGroup: 65534
{{- end}}
        seccompProfile: {type: RuntimeDefault}
        # The profile forbids tcp_tw_reuse, so a closed connection holds its port for a minute.
        sysctls:
{{- if .OpenShift}}
          # It wants the NodePort range left alone, and before 4.21 refuses ip_local_reserved_ports.
          - {name: net.ipv4.ip_local_port_range, value: "32768 65535"}
{{- else}}
          - {name: net.ipv4.ip_local_port_range, value: "1024 65535"}
          - {name: net.ipv4.ip_local_reserved_ports, value: "30000-32767"}
{{- end}}
          - {name: net.ipv4.ip_unprivileged_port_start, value: "0"}
      initContainers:
        # Waits for dnslab to send the agent over the exec channel, so a new dnslab needs no new image.
        - name: agent
          image: "{{.Shell.Name}}"
          imagePullPolicy: {{.Shell.Policy}}
          command: [sh, -c, "until [ -x /dnslab/dnslab-agent ]; do sleep 0.2; done"]
          resources: &resources
            # A limit would throttle the measurement.
            requests: {cpu: 250m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: agent, mountPath: /dnslab}
      containers:
        - name: main
          image: "{{.Main.Name}}"
          imagePullPolicy: {{.Main.Policy}}
          command: [/dnslab/dnslab-agent, keep]
          resources: *resources
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
{{- if not .Image}}
              # The official CoreDNS has this as a file capability, and cannot be started without it.
              add: [NET_BIND_SERVICE]
{{- end}}
          volumeMounts:
            - {name: agent, mountPath: /dnslab, readOnly: true}
            - {name: files, mountPath: /run/dnslab}
      volumes:
        - {name: agent, emptyDir: {}}
        - {name: files, emptyDir: {}}
