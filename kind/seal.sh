#!/bin/sh
# Seals a Kind node, and with it its pods. The node needs an ordinary Docker network to publish
# the Kubernetes API; these rules let nothing out through it but replies. Safe to repeat.
#
#   seal.sh LAB-SUBNET [ALLOWED-ADDRESS...]
set -eu
subnet=$1
shift

# Each pod has a route of its own. Without this one, an unused pod address would take the default route.
ip route replace blackhole 10.244.0.0/16

# The mangle table sees packets after kube-proxy and Docker have rewritten their destination, and
# neither keeps rules of its own in front of these.
iptables-restore --wait --noflush <<END
*mangle
:DNSLAB-SEAL - [0:0]
-A DNSLAB-SEAL -d $subnet -j RETURN
-A DNSLAB-SEAL -d 10.244.0.0/16 -j RETURN
$(for address; do echo "-A DNSLAB-SEAL -d $address -j RETURN"; done)
# Docker's embedded resolver would pass a query on to the host's.
-A DNSLAB-SEAL -d 127.0.0.11 -j DROP
-A DNSLAB-SEAL -m addrtype --dst-type LOCAL -j RETURN
-A DNSLAB-SEAL -m conntrack --ctstate ESTABLISHED,RELATED --ctdir REPLY -j RETURN
-A DNSLAB-SEAL -j DROP
COMMIT
END

# POSTROUTING has all that leaves the node, and INPUT all that pods send to the node itself.
for chain in POSTROUTING INPUT; do
	iptables --wait -t mangle -C $chain -j DNSLAB-SEAL 2>/dev/null || iptables --wait -t mangle -I $chain -j DNSLAB-SEAL
done

# "default" covers the links of pods to come. The API server talks to itself on ::1.
for link in /proc/sys/net/ipv6/conf/*; do
	case ${link##*/} in
	all | lo | '*') ;;
	# A link goes with its pod, which may be at any moment.
	*) echo 1 >"$link/disable_ipv6" || [ ! -e "$link" ] ;;
	esac
done
