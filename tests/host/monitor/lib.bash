# The monitor's peers. Debian's packages would start services, so they are unpacked into the cache instead.
source "$REPO/tests/vm/common.bash"
source "$REPO/tests/vm/cache.bash"

MONITOR_FILES=${BASH_SOURCE[0]%/*}

# unpacked VARIABLE PACKAGE...: the directory that holds their files.
unpacked() {
	cached "$2" unpack . "${@:2}"
	printf -v "$1" %s "$CACHE/$2"
}

# unpacked_prometheus VARIABLE: with promtool, which Debian 13 packs apart.
unpacked_prometheus() {
	if [[ $HOST_RELEASE == bookworm ]]; then unpacked "$1" prometheus; else unpacked "$1" prometheus promtool; fi
}
