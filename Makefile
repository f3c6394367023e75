# SPDX-License-Identifier: GPL-2.0
# The front door. Each target only forwards to a script.

CPU ?= nehalem

.PHONY: run check test bench stress

run:
	@scripts/vm --cpu "$(CPU)" -- /genpmu/scripts/guest/demo

check test stress:
	@scripts/$@

bench:
	@scripts/bench $(if $(filter-out file,$(origin CPU)),"$(CPU)")
