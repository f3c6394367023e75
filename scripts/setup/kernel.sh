# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# In the lab: where the kernel that GENPMU_KERNEL names is, and where its module is built.

headers=$(echo /lib/modules/"$GENPMU_KERNEL".*/build)
release=$(basename "${headers%/build}")
image=/lib/modules/$release/vmlinuz.unsigned
module_dir=/genpmu/.build/module/$release
