# The load runs in a Kubernetes or OpenShift cluster of yours, and the servers on a VM that its nodes reach.
#
#   dnslab up --env examples/environments/cluster.yaml
#
# docs/elsewhere.md has the rights that this takes.
servers:
  docker: ssh://admin@dns-vm
  # The VM's private address, at which the pods ask.
  address: 10.0.1.10

load:
  # A context of your kubeconfig. The current one is never used.
  context: staging
  # The nodes' addresses, and the pods' if those leave the cluster untranslated. No other is answered.
  from: [10.0.2.0/24]
  # It must not exist yet: "up" makes it, and "down" deletes it.
  namespace: dnslab
  # Leave this out if you put the images on the nodes yourself.
  registry: registry.example.com/dns-team
