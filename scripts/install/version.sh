# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The project's version, which is the tool's. Needs common.sh.

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$checkout/tools/Cargo.toml")
