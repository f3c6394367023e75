# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2317
# The suites of `make check`, `make test` and `make stress`, in the order in which they start: the longest first.
#
# A suite is a command. It prints KTAP or cargo's results, or it is one test that passes by its exit status.

# in_time COMMAND...: gives up on a command that never ends. A guest that falls silent fails much sooner.
in_time() {
	local minutes=30
	[ "$target" != stress ] || minutes=120
	setpriv --pdeathsig TERM timeout "${minutes}m" "$@"
}

lab() {
	in_time scripts/lab "$@"
}

# Builds what the suites use, so that they need not.
prepare() {
	[ "$target" != check ] || { scripts/lab scripts/guest/build kernel; return; }
	scripts/lab scripts/testing/build-fixtures || return
	[[ " ${chosen[*]}" != *" debug-"* ]] ||
		{ scripts/lab scripts/setup/debug-kernel && GENPMU_KERNEL=debug scripts/lab scripts/testing/build-fixtures; }
}

# guest MACHINE[+TWIST] [OPTION]...: runs genpmu-tests in one boot. The options are those of scripts/vm.
guest() {
	local boot=$1 length=() silence=300 tests options=(--no-build --cpu "${1%+*}" "${@:2}")
	case $boot in
	*+alone) options+=(--append initcall_blacklist=init_hw_perf_events) ;;
	*+vm) options+=(--vpmu hypervisor=on) ;;
	*+faulting) options+=(--vpmu fault=msrs) ;;
	*+deaf) options+=(--vpmu fault=zero) ;;
	*+tsx) options+=(--vpmu tsx-force-abort=on) ;;
	*+frozen) options+=(--vpmu fault=frozen) ;;
	*+filtered) options+=(--vpmu fault=filtered) ;;
	*+unknown) options+=(--cpuid model=229) ;;
	*+lowpower) options+=(--cpus 4 --cpuid model=197 --vpmu three-core-types=on) ;;
	*+load) options+=(--cpus 4) ;;
	*+suspend) options+=(--wake) ;;
	# One test brings the other two CPUs online.
	pantherlake) options+=(--cpus 4 --append maxcpus=2) ;;
	esac
	# Counted time makes the results the same however busy the host is. Races need the CPUs to run in parallel.
	[[ $boot = *+load || $boot = *+suspend ]] || options+=(--icount)
	[ "$target" != stress ] || length=(--long) silence=600
	[ "${GENPMU_KERNEL-}" != debug ] || length=(--debug)
	tests=(env "SEED=${SEED:-1}" genpmu-tests "${length[@]}" "$boot" "$only")
	in_time scripts/vm --max-silence $silence "${options[@]}" -- \
		"mount --bind /genpmu/.build/stand-in/libdebuginfod.so /usr/lib/x86_64-linux-gnu/libdebuginfod.so.1 && ${tests[*]@Q}"
}

guest_on_debug_kernel() {
	GENPMU_KERNEL=debug guest "$@"
}

# With the kernel's driver absent, only genpmu can have written Pentium 4's matrix.
guest_with_matrix_log() {
	local log=$logs/prescott.msrs write
	guest prescott+alone --msr-log "$log" || return
	for write in '0x3f1 0x1000001' '0x3f2 0x1'; do
		[ -n "$only" ] || grep -qx "[01] wr $write" "$log" || { echo "$log lacks 'wr $write'" && return 1; }
	done
}

# What a user sees first: the three counts, in each of the two modes.
first_run() {
	local said event
	said=$(in_time make --no-print-directory run 2>&1) || { echo "$said" && return 1; }
	echo "$said"
	for event in interrupts int-mask-cycles hw-instructions; do
		[ "$(grep -cE "^ *[1-9][0-9,]* +genpmu/$event/" <<< "$said")" = 2 ] || return
	done
}

# A guest that falls silent fails soon, with its state.
silent_guest() {
	local said
	! said=$(timeout 1m scripts/vm --no-build --cpu no-pmu --max-silence 2 -- 'sleep 1000' 2>&1) || return
	grep 'VM status: running' <<< "$said" && grep 'the guest hung' <<< "$said"
}

# no-pmu is short, but starts early: its tests of times are the likeliest to fail.
for boot in prescott+starved no-pmu skylake+load alderlake+load alderlake skylake zen4 prescott+load prescott+alone zen4+suspend; do
	suite stress debug-$boot guest_on_debug_kernel $boot
done
suite stress debug-own-tree in_time scripts/testing/install/own-tree

suite test install in_time scripts/testing/install/every-way
suite stress install-packages in_time scripts/testing/install/every-way --packages
for boot in alderlake+load skylake+load; do
	suite test,stress $boot guest $boot
done
for boot in prescott+load nehalem+load zen4+load; do
	suite stress $boot guest $boot
done

# The machines that run the tool's tests take longest.
slow=(alderlake skylake zen4 no-pmu pantherlake)
for machine in "${slow[@]}"; do
	suite test,stress "$machine" guest "$machine"
done
suite check,test host-tests lab cargo test --quiet --no-fail-fast --locked --manifest-path tools/Cargo.toml
suite check,test clippy-tools lab scripts/testing/lint clippy-tools
while read -r machine _; do
	[[ " ${slow[*]} " = *" $machine "* ]] || suite test,stress "$machine" guest "$machine"
done < <(grep -v '^#' scripts/guest/machines)

suite stress swapped-rows lab scripts/testing/swapped-rows
suite test,stress prescott+alone guest_with_matrix_log
# One boot keeps the mitigations and the read-only kernel text that the others turn off.
suite test skylake+vm guest skylake+vm --stock
suite test,stress skylake+alone guest skylake+alone
for boot in zen4+suspend zen4+frozen skylake+filtered skylake+faulting alderlake+unknown pantherlake+lowpower skylake+tsx; do
	suite test $boot guest $boot
done
for boot in zen4+alone nehalem+deaf skylake+suspend alderlake+suspend zen4+filtered; do
	suite stress $boot guest $boot
done
suite test first-run first_run
suite test silent-guest silent_guest

suite check,test make-stops lab scripts/testing/install/stops
suite check,test clippy-module lab scripts/testing/lint clippy-module
suite check,test no-unload lab scripts/testing/no-unload
suite check,test no-panic lab scripts/testing/no-panic
suite check,test shellcheck lab scripts/testing/lint shellcheck
suite check,test rustfmt lab scripts/testing/lint rustfmt
