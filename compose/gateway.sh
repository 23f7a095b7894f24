#!/bin/sh
# The rules of the gateway, which is there when the load is on another host than the servers. Docker
# publishes its ports on the host's private address, and the kernel passes what the load sends there
# on to the sealed network. No program listens in it, so without these rules nothing is answered.
# Safe to repeat.
#
#   gateway.sh LAB-SUBNET FROM,FROM... PORT/PROTOCOL/SERVER:PORT/FIRST-LAST...
#
# FIRST-LAST are the addresses that the server may see such a query come from.
set -eu
subnet=$1 from=$2
shift 2
inside=$(ip -oneline route show "$subnet" | cut -d ' ' -f 3)
outside=$(ip -oneline route show default | cut -d ' ' -f 5)
access=$(ip -oneline route show dev "$outside" scope link | cut -d ' ' -f 1)

# The addresses that load pods would have if they ran on this host.
own=$(ip -4 -oneline address show dev "$inside" | awk 'NR == 1 { print $4 }')
seq -f "address replace ${own%.*}.%g/32 dev $inside" 2 49 | ip -batch -

iptables-restore --wait <<END
*filter
:INPUT DROP [0:0]
:FORWARD DROP [0:0]
:OUTPUT DROP [0:0]
-A FORWARD -m conntrack --ctstate DNAT -j ACCEPT
# Tells the load of a server that is not running, or of a packet that is too large.
-A OUTPUT -p icmp -m conntrack --ctstate RELATED -j ACCEPT
COMMIT
*nat
:LOAD - [0:0]
# What docker-proxy relays comes from here, whoever sent it.
-A PREROUTING -s $access -j RETURN
-A PREROUTING -i $outside -s $from -j LOAD
$(printf '%s\n' "$@" | while IFS=/ read -r port protocol server sources; do
	echo "-A LOAD -p $protocol --dport $port -j DNAT --to-destination $server"
	# A server has no route to the load's real address.
	echo "-A POSTROUTING -p $protocol -m conntrack --ctorigdstport $port -j SNAT --to-source $sources"
done)
COMMIT
END

# Notes who was refused, so that "up" can name a wrong load.from. Not every kernel can.
iptables --wait -A INPUT -i "$outside" -m conntrack --ctstate NEW -m recent --name refused --set 2>/dev/null || true
