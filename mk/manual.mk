# Manual pages and completions, filled in from the table of verbs. man/README.md has the form.
.PHONY: manual

MAN_PAGES := $(patsubst %.in,$(BUILD)/%,$(wildcard man/*.[1-8].in))
COMPLETIONS := $(patsubst %.in,$(BUILD)/%,$(wildcard completions/*.in))
GENERATOR := $(BUILD)/generate
GENERATOR_OBJECT := $(BUILD)/src/front/cli/generate/generate.o
MANUAL_DATE = $(shell date -u +%F -d @$${SOURCE_DATE_EPOCH:-$$(git log -1 --format=%ct 2>/dev/null || date +%s)})

manual: $(MAN_PAGES) $(COMPLETIONS)

$(GENERATOR): $(GENERATOR_OBJECT) $(filter-out $(BUILD)/src/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(PROJECT_LDFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS)

$(MAN_PAGES) $(COMPLETIONS): $(BUILD)/%: %.in $(GENERATOR)
	@mkdir -p $(@D)
	$(GENERATOR) $< >$@
	@sed -i -e 's/@VERSION@/$(VERSION)/g' -e 's/@DATE@/$(MANUAL_DATE)/g' $@

-include $(GENERATOR_OBJECT:.o=.d)
