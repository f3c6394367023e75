# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# In the lab: where the kernel that GENPMU_KERNEL names is, and where its module is built.

if [ "$GENPMU_KERNEL" = debug ]; then
	# scripts/setup/debug-kernel makes these.
	debug=/cache/kernels/debug
	headers=$debug/objects
	release=debug
	image=$debug/vmlinuz
	uncompressed=''
	clang=$debug/clang/usr/lib/llvm-19/bin/clang
	export MAKEFLAGS=CC=$clang
else
	headers=$(echo /lib/modules/"$GENPMU_KERNEL".*/build)
	release=$(basename "${headers%/build}")
	image=/lib/modules/$release/vmlinuz.unsigned
	uncompressed=/lib/modules/$release/vmlinux
fi
module_dir=/genpmu/.build/module/$release
