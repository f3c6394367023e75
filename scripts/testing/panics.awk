# SPDX-License-Identifier: GPL-2.0
# Reads `objdump --disassemble --reloc` of the module, and names each function from which a panic can be reached.
# A function that is called through a pointer is judged by itself, like any other.

/^[0-9a-f]+ <.*>:$/ {
	caller = substr($2, 2, length($2) - 3)
	next
}
/R_X86_64_PLT32/ {
	callee = $3
	sub(/[-+]0x[0-9a-f]+$/, "", callee)
	calls[caller, callee]
	if (callee ~ /panic|unwrap_failed|expect_failed|slice.*_fail/) {
		panics[callee]
	}
}
/\t(call|j[a-z]+) +[0-9a-f]+ <[^+]*>$/ {
	calls[caller, substr($NF, 2, length($NF) - 2)]
}

END {
	do {
		grew = 0
		for (call in calls) {
			split(call, ends, SUBSEP)
			if (ends[2] in panics && !(ends[1] in panics)) {
				panics[ends[1]]
				own[ends[1]]
				grew = 1
			}
		}
	} while (grew)
	for (name in own)
		print name
}
