set -e

tell() {
	printf '\n== %s\n' "$*"
}

# show COMMAND...: as if it were typed.
show() {
	printf '\n# %s\n' "$*"
	"$@"
}

mkdir -p /mnt/data
