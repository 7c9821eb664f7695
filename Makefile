# The build. Tests, manuals and installation are in mk/.
VERSION := 0.2.0
BUILD ?= build
PKG_CONFIG ?= pkg-config

# The search for built-in rules takes longer than all else that make does.
MAKEFLAGS += --no-builtin-rules

include mk/libraries.mk

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wwrite-strings \
	-Wstrict-prototypes -Wmissing-prototypes -Wcast-qual -Wimplicit-fallthrough
HARDENING := -fstack-protector-strong -fstack-clash-protection -fPIE
ROOTS := core feature front
PROJECT_CPPFLAGS = -std=gnu11 $(ROOTS:%=-iquote src/%) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 \
	-DMDKEEP_VERSION='"$(VERSION)"' $(LIBRARY_CFLAGS) $(SONAME_FLAGS)
PROJECT_LDFLAGS := -pie -pthread -Wl,-z,relro,-z,now,--as-needed

SOURCES := $(sort $(wildcard src/*.c src/*/*/*.c src/front/cli/verbs/*.c))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean

all: $(BUILD)/mdkeep

$(BUILD)/mdkeep: $(OBJECTS)
	$(CC) $(CFLAGS) $(PROJECT_LDFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 $(CPPFLAGS) $(WARNINGS) $(HARDENING) \
		$(CFLAGS) -MMD -MP -c -o $@ $<

# These objects hold the version.
$(patsubst %.c,$(BUILD)/%.o,$(shell grep -l MDKEEP_VERSION $(SOURCES))): Makefile

clean:
	rm -rf $(BUILD)

include $(filter-out mk/libraries.mk,$(sort $(wildcard mk/*.mk)))
-include $(OBJECTS:.o=.d)
