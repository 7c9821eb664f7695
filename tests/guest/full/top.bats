# mdkeep top on a terminal, with 30 arrays of eight.
# vm: disks=1x32M memory=2048
load ../lib
use scale
TEST_TIMEOUT=600

# screen_of COLUMNS ROWS KEYS: leaves the last frame in the file "frame", and all output in "raw".
screen_of() {
	{ sleep 6 && printf %b "$3" && sleep 4 && printf q; } |
		TERM=xterm LC_ALL=C script --quiet --return --command "stty cols $1 rows $2; mdkeep top" /dev/null >raw
	{ cat raw && echo; } | tr -d '\r' | sed 's/\x1b\[H/\n@\n/g; s/\x1b\[[0-9;?]*[a-zA-Z]//g' | tac | sed '/^@$/,$d' | tac >frame
}

@test "240 members fit a narrow and a wide terminal, which is left as it was" {
	local size first
	add_arrays 240 0
	mdkeep assemble --all >/dev/null
	for size in '40 12' '80 24' '200 60'; do
		screen_of "${size% *}" "${size#* }" m
		cat frame
		(($(wc -L <frame) <= ${size% *} && $(grep -c . frame) <= ${size#* } && $(grep -c . frame) > ${size#* } / 2))
		file_contains raw $'\e[?1049l'
	done
	first=$(grep -m 1 -o 'nullb[0-9]*' frame)
	screen_of 200 60 'm\e[B\e[B\e[B\e[B'
	refute grep -qw "$first" frame
}
