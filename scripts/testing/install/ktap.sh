# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# KTAP for tests that are shell functions.

# ktap FUNCTION...: runs each until a command fails, and shows the trace of those that did.
ktap() {
	local test said status number=0 failures=0
	printf 'KTAP version 1\n1..%d\n' $#
	for test in "$@"; do
		SECONDS=0
		# Not a condition, where `set -e` would have no effect.
		set +e
		said=$(exec 2>&1 3>&1 && BASH_XTRACEFD=3 && set -ex && "$test")
		status=$?
		set -e
		if [ $status != 0 ]; then
			tail -n 60 <<< "$said" | sed 's/^/# /'
			printf 'not '
			failures=$((failures + 1))
		fi
		echo "ok $((++number)) $test # $SECONDS s"
	done
	[ $failures = 0 ]
}

# fails COMMAND...: `!` would not stop a test.
fails() {
	if "$@"; then
		return 1
	fi
}
