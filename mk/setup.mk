# Installs what the build and the tests need, and says so when a library is missing.
.PHONY: setup require-libraries

setup:
	@tests/setup

require-libraries:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(LINKED_LIBRARIES) $(LOADED_LIBRARIES) || \
		{ echo "A library is missing. On Debian 12, run 'make setup'." >&2; exit 1; }

$(OBJECTS): | require-libraries
