#!/bin/sh
# Sets up the network namespace of a server that runs a user's own configuration. Every address is
# local there, so a recorded client can ask from its own, and whatever the server sends to a forwarder,
# a primary or a root server goes to the lab's stand-in. Safe to repeat.
#
#   network.sh PORT OWN-PORTS pods|inside [KUBERNETES-API]
set -eu
port=$1 own=$2 clients=$3 api=${4:-}

# A recorded client may have an address in the lab's network, which only a load from pods needs.
lab=$(ip -oneline route show scope link proto kernel | cut -d ' ' -f 1)
ip route delete local "$lab" dev lo 2>/dev/null || true
[ "$clients" = pods ] || ip route add local "$lab" dev lo
if [ "$api" ]; then
	ip route replace "${api%:*}" dev eth0
	ip route replace 10.96.0.1 dev eth0
fi

rules() {
	echo '*nat'
	for protocol in udp tcp; do
		[ "$port" = 53 ] || echo "-A PREROUTING -p $protocol --dport 53 -j REDIRECT --to-ports $port"
		for each in $port $own; do
			echo "-A OUTPUT -d $1 -p $protocol --dport $each -j RETURN"
		done
	done
	[ -z "$2" ] || echo "-A OUTPUT -d 10.96.0.1 -p tcp --dport 443 -j DNAT --to-destination $2"
	cat <<-END
		-A OUTPUT -p tcp --dport 853 -j REDIRECT --to-ports 15853
		-A OUTPUT -p tcp -j REDIRECT --to-ports 15353
		-A OUTPUT -p udp -j REDIRECT --to-ports 15353
		COMMIT
		*filter
		:OUTPUT DROP [0:0]
		-A OUTPUT -o lo -j ACCEPT
		-A OUTPUT -m conntrack --ctstate DNAT -j ACCEPT
		-A OUTPUT -m conntrack --ctstate ESTABLISHED --ctdir REPLY -j ACCEPT
		COMMIT
	END
}
rules 127.0.0.1 "$api" | iptables-restore --wait
rules ::1 '' | ip6tables-restore --wait
ip -4 route replace local default dev lo
ip -6 route replace local default dev lo
