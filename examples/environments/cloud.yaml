# The servers and the monitoring run on one VM, and the Kind cluster with the load on another.
#
#   dnslab up --env examples/environments/cloud.yaml
#
# docs/elsewhere.md says how to prepare the VMs, and how large they must be.
servers:
  # As you would log in with ssh. A name from ~/.ssh/config works too.
  docker: ssh://admin@dns-vm
  # This VM's private address. DNS is offered on no other.
  address: 10.0.1.10

load:
  docker: ssh://admin@load-vm
  # This VM's private address. No other is answered.
  from: [10.0.1.11]
