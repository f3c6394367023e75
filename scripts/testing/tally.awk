# SPDX-License-Identifier: GPL-2.0
# Prints how many of a suite's tests passed, failed and were skipped, from its log and its exit `status`.
# A log that is neither KTAP nor cargo's stands for one test.

/^KTAP version/ { runs++ }
/^1\.\.[0-9]+/ { plans++; planned += substr($1, 4) }
/^ok .* # SKIP/ { skipped++; next }
/^ok / { passed++ }
/^not ok / { failed++ }
/^test result: / { is_cargo = 1; passed += $4; failed += $6; skipped += $8 }

END {
	# kselftest's status for a run in which nothing applied.
	if (runs && status == 4)
		status = 0
	is_cut_short = runs && (plans != runs || planned != passed + failed + skipped)
	if (is_cut_short || (status && !failed))
		failed++
	if (!runs && !is_cargo && !status)
		passed = 1
	print passed + 0, failed + 0, skipped + 0
}
