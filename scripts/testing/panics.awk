# SPDX-License-Identifier: GPL-2.0
# Reads `objdump --disassemble --reloc` of the module, and names each function from which a panic can be reached.
# A function that is called through a pointer is judged by itself, like any other.

/^Disassembly of section/ {
	section = substr($4, 1, length($4) - 1)
}
/^[0-9a-f]+ <.*>:$/ {
	caller = substr($2, 2, length($2) - 3)
	# A relocation names a local function by its section, and by its offset less the size of the call's operand.
	offset = hex($1) - 4
	calls[section (offset < 0 ? sprintf("-0x%x", -offset) : sprintf("+0x%x", offset)), caller]
}
/R_X86_64_PLT32/ {
	callee = $3
	if (callee !~ /^\./)
		sub(/-0x4$/, "", callee)
	calls[caller, callee]
	if (callee ~ /panic|unwrap_failed|expect_failed|slice.*_fail/)
		panics[callee]
}
/\t(cs )?(call|j[a-z]+) +[0-9a-f]+ <[^+]*>$/ {
	calls[caller, substr($NF, 2, length($NF) - 2)]
}

function hex(digits,    value, i) {
	for (i = 1; i <= length(digits); i++)
		value = value * 16 + index("0123456789abcdef", substr(digits, i, 1)) - 1
	return value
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
		if (name !~ /^\./)
			print name
}
