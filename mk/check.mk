# Tests, lint and benchmarks. docs/testing.md is the manual.
.PHONY: check check-full coverage unit unit-programs test-tools shell demo bench

# Programs that tests call. Static ones start several times faster in the guest.
TEST_TOOLS := $(patsubst tests/tools/%.c,$(BUILD)/tools/%,$(wildcard tests/tools/*.c)) $(BUILD)/tools/truth

test-tools: $(TEST_TOOLS) $(patsubst tests/preload/%.c,$(BUILD)/tools/%.so,$(wildcard tests/preload/*.c))

$(BUILD)/tools/%.so: tests/preload/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -O2 -shared -fPIC -s -o $@ $<

$(BUILD)/tools/%: tests/tools/%.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(WARNINGS) -O2 -static -s -o $@ $< -ljson-c

$(BUILD)/tools/truth: $(wildcard tests/truth/*.[ch])
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(WARNINGS) -O2 -static -s -o $@ $(filter %.c,$^) -ljson-c

# Unit tests link against an archive, so each takes only the objects that it needs.
SANITIZE ?= -O0 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_SOURCES := $(wildcard tests/unit/*/test_*.c tests/unit/*/*/test_*.c)
UNIT_SHARED := $(filter-out src/main.c,$(SOURCES) $(wildcard tests/unit/*.c tests/fuzz/fuzz_*.c))
# A cross build takes only the files that match these patterns, and leaves out the tests of the others.
ifdef UNIT_FILES
UNIT_SHARED := $(filter $(UNIT_FILES) tests/unit/%,$(UNIT_SHARED))
UNIT_SOURCES := $(filter-out tests/unit/feature/alert/% tests/unit/front/%,$(UNIT_SOURCES))
endif
unit_program = $(BUILD)/unit/$(basename $(notdir $(1)))
UNIT_PROGRAMS := $(foreach source,$(UNIT_SOURCES),$(call unit_program,$(source)))
UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/sanitized/%.o,$(UNIT_SHARED) $(UNIT_SOURCES))

$(UNIT_OBJECTS): $(BUILD)/sanitized/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) -iquote tests/unit $(CPPFLAGS) $(WARNINGS) $(SANITIZE) -MMD -MP -c -o $@ $<

$(BUILD)/sanitized/all.a: $(UNIT_SHARED:%.c=$(BUILD)/sanitized/%.o)
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) qcsTP $@ $^

$(foreach source,$(UNIT_SOURCES),$(eval $(call unit_program,$(source)): $(source:%.c=$(BUILD)/sanitized/%.o)))
$(UNIT_PROGRAMS): $(BUILD)/sanitized/all.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -pthread -Wl,--as-needed $(LDFLAGS) -o $@ $(filter %.o,$^) $(ARCHIVE) $(LIBRARY_LIBS) -lcmocka -lm

ARCHIVE = $(BUILD)/sanitized/all.a
# Verbs and settings register themselves, so nothing refers to them.
$(BUILD)/unit/test_corpus: ARCHIVE = -Wl,--whole-archive $(BUILD)/sanitized/all.a -Wl,--no-whole-archive

unit-programs: $(UNIT_PROGRAMS)

unit:
	@BUILD=$(BUILD) tests/run $(if $(T),$(filter $(foreach name,$(T:test_%=%),%/test_$(name).c),$(UNIT_SOURCES)),tests/unit)

check: setup-tests
	@BUILD=$(BUILD) tests/run --all

check-full:
	@tests/setup --full
	@export BUILD=$(BUILD); failed=0; \
	tests/run --resume --all --full || failed=1; \
	tests/run --resume --kernel 5.10,6.18,new tests/guest || failed=1; \
	tests/run --resume --kernel new $(patsubst %,tests/guest/full/%.bats,grow_cuts tuner) tests/host/full/truth-[12].bats || failed=1; \
	exit $$failed

coverage:
	@tests/setup --full
	@BUILD=$(BUILD) tests/instrumented

shell: setup-tests
	@BUILD=$(BUILD) tests/vm/run --udev yes --disks 8x512M --shell

demo: setup-tests
	@BUILD=$(BUILD) tests/demo/run

bench: setup-tests
	@BUILD=$(BUILD) bench/run $(B)

-include $(UNIT_OBJECTS:.o=.d)
