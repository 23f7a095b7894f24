#!/bin/bash
# What systemd does in the official node image: prepare the node, then keep containerd and the
# kubelet running.
set -euo pipefail

protect_host() {
	# The kubelet sets these for the whole machine unless they already read as it likes. It gets copies.
	local key value
	while read -r key value; do
		[ -e "/proc/sys/$key" ] || continue
		echo "$value" >"/run/${key//\//.}"
		mount --bind "/run/${key//\//.}" "/proc/sys/$key"
	done <<-END
		kernel/panic 10
		kernel/panic_on_oops 1
		kernel/keys/root_maxkeys 1000000
		kernel/keys/root_maxbytes 25000000
		vm/overcommit_memory 1
		vm/panic_on_oom 0
	END
	mount -o remount,ro /sys
}

# Kind tells the kubelet to keep its pods under the cgroup /kubelet, which must exist.
make_cgroups() {
	local root=/sys/fs/cgroup controllers
	if [ -e $root/cgroup.controllers ]; then
		# In cgroup v2, a group that hands controllers down may hold no process itself.
		mkdir -p $root/init $root/kubelet
		echo $$ >$root/init/cgroup.procs
		controllers=$(sed -E 's/([^ ]+)/+\1/g' $root/cgroup.controllers)
		echo "$controllers" >$root/cgroup.subtree_control
		echo "$controllers" >$root/kubelet/cgroup.subtree_control
		return
	fi
	findmnt --list --noheadings --output target --types cgroup | while read -r root; do
		mkdir -p "$root/kubelet"
		if [ -e "$root/cpuset.cpus" ]; then
			cat "$root/cpuset.cpus" >"$root/kubelet/cpuset.cpus"
			cat "$root/cpuset.mems" >"$root/kubelet/cpuset.mems"
		fi
	done
}

# kubeadm writes the kubelet's configuration only after the node has booted.
run_kubelet() {
	local state=/var/lib/kubelet
	# Without its images it would fail to start the pods, and try again only after 10 s. But kubeadm waits only 4 minutes for it.
	until [ -e /run/imported ] || [ $SECONDS -gt 120 ]; do sleep 0.2; done
	while sleep 0.2; do
		if [ ! -f $state/config.yaml ] || [ ! -f $state/kubeadm-flags.env ]; then continue; fi
		# shellcheck source=/dev/null
		. $state/kubeadm-flags.env
		# shellcheck disable=SC2086
		kubelet --config=$state/config.yaml --kubeconfig=/etc/kubernetes/kubelet.conf \
			--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --oom-score-adj=0 $KUBELET_KUBEADM_ARGS || true
	done
}

protect_host
mount --make-rshared /
make_cgroups
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
containerd >/var/log/containerd.log 2>&1 &
run_kubelet >/var/log/kubelet.log 2>&1 &

# Kind gives a node 30 s to print this line, and the import below can take longer on a slow disk.
# kubeadm then waits for the control plane, and the kubelet for its images.
echo "Reached target Multi-User System"
until ctr version >/dev/null 2>&1; do sleep 0.1; done
ctr --namespace k8s.io images import /kind/images.tar
touch /run/imported

trap 'exit 0' TERM
wait
