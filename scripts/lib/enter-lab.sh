# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# How to enter the lab. Needs common.sh.

# The first is the one that guests boot unless told otherwise.
kernel_series=(7.3 7.2)

# lab_command --ro-bind|--bind: sets the array `lab` to a prefix that runs a command in the root.
lab_command() {
	# rustc is a tenth faster if its heap has huge pages and does not shrink.
	local heap=(hugetlb=1 arena_max=1 top_pad=$((64 << 20)) mmap_threshold=$((32 << 20)) trim_threshold=$((1 << 30)))
	local name file
	lab=(
		bwrap "$1" "$cache/root" / --dev /dev --proc /proc --tmpfs /tmp --tmpfs /run --tmpfs /media --ro-bind /sys /sys
		--dev-bind-try /dev/kvm /dev/kvm --bind "$cache" /cache --bind "$checkout" /genpmu --chdir /genpmu
		--unshare-pid --die-with-parent --clearenv
		--setenv PATH /usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin --setenv LANG C.UTF-8
		--setenv HOME /tmp --setenv CARGO_HOME /cache/cargo --setenv CARGO_TARGET_DIR /genpmu/.build/cargo
	)
	# Downloads go the way that they do on the host.
	for file in /etc/resolv.conf /etc/hosts /etc/ssl/certs/ca-certificates.crt; do
		lab+=(--ro-bind-try "$file" "$file")
	done
	for name in TERM CI {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY PIP_INDEX_URL "${!GENPMU_@}"; do
		[ -z "${!name-}" ] || lab+=(--setenv "$name" "${!name}")
	done
	lab+=(--setenv PIP_CERT /etc/ssl/certs/ca-certificates.crt --setenv GENPMU_CACHE /cache)
	lab+=(--setenv GLIBC_TUNABLES "$(IFS=: && echo "${heap[*]/#/glibc.malloc.}")")
	lab+=(--setenv GENPMU_LAB 1 --setenv GENPMU_KERNEL "${GENPMU_KERNEL:-${kernel_series[0]}}")
}
