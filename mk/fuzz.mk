# libFuzzer over each parser. docs/testing.md is the manual.
.PHONY: fuzz fuzzers

FUZZ_SECONDS ?= 600
FUZZERS := $(or $(Z),$(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c)))
FUZZ_CC := clang -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_OBJECTS := $(patsubst %.c,$(BUILD)/fuzz/%.o,$(filter-out src/main.c,$(SOURCES)) $(wildcard tests/fuzz/fuzz_*.c))

$(FUZZ_OBJECTS): $(BUILD)/fuzz/%.o: %.c
	@mkdir -p $(@D)
	$(FUZZ_CC) -fsanitize=fuzzer-no-link $(PROJECT_CPPFLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

$(BUILD)/fuzz/bin/%: $(FUZZ_OBJECTS)
	@mkdir -p $(@D)
	$(FUZZ_CC) -fsanitize=fuzzer -Wl,--defsym=LLVMFuzzerTestOneInput=fuzz_$* -o $@ $^ $(LIBRARY_LIBS) -lm

fuzzers: $(FUZZERS:%=$(BUILD)/fuzz/bin/%)

# What a fuzzer learns stays in the build directory; what it finds lands in the corpus, where it is a test.
fuzz-%: $(BUILD)/fuzz/bin/%
	@mkdir -p $(BUILD)/fuzz/learnt/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -max_len=8192 -close_fd_mask=3 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=tests/fuzz/corpus/$*/ $(BUILD)/fuzz/learnt/$* tests/fuzz/corpus/$*

fuzz:
	@tests/setup --full
	@$(MAKE) --no-print-directory -k $(FUZZERS:%=fuzz-%)

-include $(FUZZ_OBJECTS:.o=.d)
