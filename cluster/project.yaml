# How an ordinary user of OpenShift gets a namespace. Labels would be dropped, so the mark is in the description.
apiVersion: project.openshift.io/v1
kind: ProjectRequest
metadata:
  name: "{{.Namespace}}"
description: "dnslab {{.Mark}}"
