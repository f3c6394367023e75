# SPDX-License-Identifier: GPL-2.0
# Prints a suite's log without the tests that passed. In KTAP, a test's notes come before its result.

/^ok / { notes = nested = ""; next }
/^# ok / { nested = ""; next }
/^not ok / { print notes nested $0; notes = nested = ""; next }
/^# not ok / { notes = notes nested $0 "\n"; nested = ""; next }
/^# # / { nested = nested $0 "\n"; next }
/^# took |\.\.\. ok$/ { next }
/^# / { notes = notes nested $0 "\n"; nested = ""; next }
{ print notes nested $0; notes = nested = "" }
END { printf "%s", notes nested }
