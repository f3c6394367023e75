# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What a kernel is, and which installed tools build modules for it. Needs common.sh.

oldest_linux=7.2
oldest_bindgen=0.71.1

# is_older VERSION THAN
is_older() {
	! printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet
}

# setting NAME: the value of CONFIG_NAME. Not every headers package has .config.
setting() {
	sed -n "s/^CONFIG_$1=//p" "$headers/include/config/auto.conf"
}

# generated FILE: the string that the kernel's build defined in include/generated/FILE.
generated() {
	cut -s -d'"' -f2 "$headers/include/generated/$1"
}

check_release() {
	! is_older "$1" $oldest_linux ||
		die "Linux $1 is too old: genpmu needs $oldest_linux or later" \
			"boot a newer kernel (on Debian 13: sudo apt install -t trixie-backports linux-{image,headers}-amd64)"
}

# check_path REMEDY PATH
check_path() {
	[[ $2 != *[[:space:]:%\#\$\'\"\\\(\)\&\;\|]* ]] ||
		die "Kbuild cannot work in '$2', whose name has a space or punctuation" "$1"
}

# find_kernel [KDIR]: sets `headers` and `release`. The default is the running kernel.
find_kernel() {
	local option
	headers=${1/#\~/${HOME-}}
	if [ -z "$headers" ]; then
		release=$(uname -r)
		check_release "$release"
		headers=/lib/modules/$release/build
		[ -d "$headers" ] || die "the headers of Linux $release are not installed" "sudo apt install linux-headers-$release"
	fi
	[ -e "$headers/Makefile" ] ||
		die "KDIR=$headers is not a kernel's headers or build tree" "make KDIR=/lib/modules/RELEASE/build"
	headers=$(realpath -- "$headers")
	check_path "move the kernel's tree" "$headers"
	[[ -e $headers/include/generated/utsrelease.h && -e $headers/Module.symvers ]] ||
		die "no kernel with modules has been built in $headers" \
			"make -C $headers, or set KDIR to the folder that was given to O="
	release=$(generated utsrelease.h)
	check_release "$release"
	for option in X86_64 RUST SMP TRACEPOINTS; do
		[ "$(setting $option)" = y ] ||
			die "Linux $release was built without CONFIG_$option" "use a kernel with CONFIG_$option=y, such as Debian's for amd64"
	done
}

# version_of PROGRAM: rustup's proxies must neither download a toolchain nor follow the current folder.
version_of() {
	(cd / && RUSTUP_AUTO_INSTALL=0 "$1" --version 2> /dev/null) || true
}

# rustc loads only metadata that the very same build of it wrote.
find_rustc() {
	local wanted number date rest candidates
	wanted=$(setting RUSTC_VERSION_TEXT)
	read -r _ number _ date rest <<< "$wanted"
	# A distribution's build adds words after the commit and its date.
	if [[ -n $date && -z $rest ]]; then
		rustc_remedy="rustup toolchain install $number --component rust-src"
	else
		rustc_remedy="sudo apt install 'rustc=$number*' 'rust-src=$number*'"
	fi

	mapfile -t candidates < <(type -ap "${RUSTC-}" "${RUSTUP_HOME:-${HOME-}/.rustup}"/toolchains/*/bin/rustc \
		rustc /usr/bin/rustc{,-[0-9]*} /usr/lib/rust-*/bin/rustc)
	for rustc in "${candidates[@]}"; do
		[ "$(version_of "$rustc")" != "$wanted" ] || return 0
	done
	die "Linux $release was built by $wanted, which is not installed" "$rustc_remedy"
}

# Another version than the kernel's gives the same layouts.
find_bindgen() {
	local candidates version
	mapfile -t candidates < <(type -ap "${BINDGEN:-bindgen}" "${CARGO_HOME:-${HOME-}/.cargo}/bin/bindgen")
	for bindgen in "${candidates[@]}"; do
		version=$(version_of "$bindgen")
		is_older "${version:-bindgen 0}" "bindgen $oldest_bindgen" || return 0
	done
	die "bindgen $oldest_bindgen or later is not installed" "sudo apt install bindgen"
}

# Sets `rustc`, `bindgen` and `kbuild`, a make command that uses them.
find_toolchain() {
	find_rustc
	find_bindgen
	[[ $(setting CC_IS_CLANG) != y || -n ${LLVM-}${CC-} || ${MAKEFLAGS-} = *CC=* ]] ||
		die "Linux $release was built by clang" "make LLVM=1, or make CC=clang, as for the kernel"
	[ "$(setting DEBUG_INFO_BTF_MODULES)" != y ] || type -p pahole > /dev/null ||
		die "the modules of Linux $release have BTF, and pahole is not installed" "sudo apt install pahole"

	# A calling make passes on variables such as LLVM=1 and V=1, but its job server does not reach a script.
	MAKEFLAGS=$(sed -E 's/(^| )(-j[0-9]*|--jobserver-[^ ]*)//g' <<< "${MAKEFLAGS-}")
	kbuild=(make --no-print-directory -j"$(nproc)" RUSTC="$rustc" HOSTRUSTC="$rustc" BINDGEN="$bindgen")
}
