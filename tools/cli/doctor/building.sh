# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# Follows scripts/install/kernel.sh. Prints a line for each of its checks, up to the first that fails:
# SUBJECT, DETAIL and, for a failure, FIX, with tabs between.

report() {
	local IFS=$'\t'
	echo "$subject$IFS$*"
}

die() {
	report "$@"
	exit
}

subject=kernel
find_kernel "${KDIR-}"
report "$release has CONFIG_RUST, and its headers are in $headers"

subject=toolchain
# The user gives this to make only for a kernel that clang built, which is no problem of the machine's.
LLVM=1 find_toolchain
report "$rustc is the one that built the kernel; $bindgen"

subject='Rust metadata'
check_metadata
if has_metadata; then
	report 'the headers have it'
else
	report "the headers lack it, so make takes it from $package, in a cache"
fi
