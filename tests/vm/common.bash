# What the scripts that run on the host share.

REPO=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd -P)
BUILD=${BUILD:-build}
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}

# Prints the comment at the top of the running script.
usage() {
	sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

build_path() {
	if [[ $BUILD == /* ]]; then echo "$BUILD"; else echo "$REPO/$BUILD"; fi
}

# stage DIRECTORY: build, then copy what a guest runs, so that edits and rebuilds do not disturb it.
# Children reuse the copy through MDKEEP_STAGE.
stage() {
	[[ ${MDKEEP_STAGE:-} ]] && return
	local build
	build=$(build_path)
	make -s -C "$REPO" --no-print-directory -j"$(nproc)" BUILD="$BUILD" all test-tools >&2 || die "the build failed"
	mkdir -p "$1"/{bin,as-mdadm}
	cp "$build/mdkeep" "$build"/tools/* "$1/bin/"
	ln -s ../bin/mdkeep "$1/as-mdadm/mdadm"
	cp -r "$REPO"/{tests,bench} "$1/"
	export MDKEEP_STAGE=$1
}
