# A stamp for each file and tool, so that only what changed is checked again. F='FILE...' narrows it.
.PHONY: lint lint-format lint-tidy lint-shell lint-man lint-layers lint-python lint-links

STAMPS := $(BUILD)/lint
chosen = $(if $(F),$(filter $(F:./%=%),$(1)),$(1))

# Searching the tree is left to the runs of make that lint.
ifneq ($(filter lint%,$(MAKECMDGOALS)),)
C_FILES := $(call chosen,$(shell find src tests bench -name '*.[ch]'))
SHELL_FILES := $(call chosen,$(shell tests/lint/list-scripts))
-include $(C_FILES:%=$(STAMPS)/%.d)
endif

lint: lint-format lint-layers lint-shell lint-man lint-python lint-links lint-tidy
lint-tidy: $(patsubst %,$(STAMPS)/%.tidy,$(filter %.c,$(C_FILES)))
lint-shell: $(SHELL_FILES:%=$(STAMPS)/%.shell)

# Starting clang-format takes longer than checking a file, so one run checks them all.
lint-format:
	$(if $(C_FILES),@tests/lint/llvm clang-format --dry-run --Werror $(C_FILES))

$(STAMPS)/%.tidy: % .clang-tidy | require-libraries
	@mkdir -p $(@D)
	@$(CC) $(PROJECT_CPPFLAGS) -iquote tests/unit -MM -MP -MT $@ -MF $(STAMPS)/$*.d $<
	tests/lint/llvm clang-tidy --quiet $< -- $(PROJECT_CPPFLAGS) $(WARNINGS) -iquote tests/unit -fno-caret-diagnostics
	@touch $@

# Suites and libraries share variables with files that shellcheck does not see, and it takes each bats test for
# a subshell whose changes are lost.
SHARED_VARIABLES := --shell=bash --exclude=SC2034,SC2154
$(STAMPS)/bench/%.sh.shell: SHELLCHECK_FLAGS := $(SHARED_VARIABLES)
$(STAMPS)/%.bash.shell: SHELLCHECK_FLAGS := $(SHARED_VARIABLES)
$(STAMPS)/%.bats.shell: SHELLCHECK_FLAGS := $(SHARED_VARIABLES),SC2030,SC2031

$(STAMPS)/%.shell: % .shellcheckrc
	@mkdir -p $(@D)
	shellcheck $(SHELLCHECK_FLAGS) $<
	@touch $@

# MAN_PAGES is set by a file that make reads after this one, so only a recipe can see it. At the level "style",
# mandoc would complain of every page that is referred to but not installed.
lint-man:
	$(if $(MAN_PAGES),$(MAKE) --no-print-directory $(MAN_PAGES) && mandoc -T lint -W warning $(MAN_PAGES))

lint-layers: $(patsubst %.c,$(BUILD)/%.o,$(call chosen,$(SOURCES)))
	@tests/lint/layers $(filter src/%,$(C_FILES)) $^

lint-python:
	pyflakes3 ansible tests/lint/links

lint-links:
	@tests/lint/links
