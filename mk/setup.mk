# Installs what the build and the tests need, and says so when a library is missing.
.PHONY: setup setup-tests require-libraries

setup:
	@tests/setup --build

setup-tests:
	@tests/setup

require-libraries:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(LINKED_LIBRARIES) $(LOADED_LIBRARIES) || \
		{ echo "A library is missing. On Debian, run 'make setup'." >&2; exit 1; }

$(OBJECTS): | require-libraries
