# The level that only Linux 6.1 has, between mdadm and both of our grammars.
# vm: kernel=6.1
load ../lib
use interop

@test "linear" {
	local version
	for version in 0.90 1.0 1.1 1.2; do
		interoperate linear 3 "$version" -
	done
}
