# CoreDNS as kubeadm deploys it, for a scenario with "stock: true". The strategy, the grace period and
# the probes are kubeadm's, and CoreDNS is its container's first process.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{.Name}}
  namespace: kube-system
  labels: {dnslab/stock: {{.Owner}}, dnslab/copy: "true"}
spec:
  replicas: {{.Replicas}}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 1}
  selector:
    matchLabels: {k8s-app: {{.Name}}}
  template:
    metadata:
      labels: {k8s-app: {{.Name}}}
      # In place of a ConfigMap, which would outlive the Deployment.
      annotations:
        corefile: {{printf "%q" .Corefile}}
        ca: {{printf "%q" .CA}}
    spec:
      serviceAccountName: coredns
      terminationGracePeriodSeconds: 30
      nodeSelector: {kubernetes.io/hostname: {{.Node}}}
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, effect: NoSchedule}
      dnsPolicy: None
      dnsConfig: {nameservers: [127.0.0.1]}
      securityContext:
        sysctls:
          - {name: net.ipv4.ip_unprivileged_port_start, value: "0"}
      containers:
        - name: coredns
          image: {{.Image}}
          imagePullPolicy: IfNotPresent
          command: [/coredns, -conf, /run/dnslab/Corefile]
          resources:
            # kubeadm asks for 100m, with which a small node has no room for the old pods and the new.
            requests: {cpu: 25m, memory: 70Mi}
            limits: {memory: 170Mi}
          livenessProbe:
            httpGet: {path: /health, port: 8080}
            initialDelaySeconds: 60
            timeoutSeconds: 5
            failureThreshold: 5
          readinessProbe:
            httpGet: {path: /ready, port: 8181}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
          volumeMounts:
            - {name: files, mountPath: /run/dnslab, readOnly: true}
      volumes:
        - name: files
          downwardAPI:
            items:
              - {path: Corefile, fieldRef: {fieldPath: "metadata.annotations['corefile']"}}
              - {path: ca.crt, fieldRef: {fieldPath: "metadata.annotations['ca']"}}
