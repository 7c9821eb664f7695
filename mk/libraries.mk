# Every start pays for a linked library, and udev starts us once per disk. Those that the boot path does not
# need give only their headers here, and are loaded on first use.
LINKED_LIBRARIES := libudev json-c
# NAME:PKG-CONFIG'S NAME. An initramfs and a package must have the required ones.
REQUIRED_LIBRARIES := blkid:blkid smartcols:smartcols inih:inih
# An initramfs gets these if they are installed.
CHECKSUM_LIBRARIES := devmapper:devmapper cryptsetup:libcryptsetup
OPTIONAL_LIBRARIES := fdisk:fdisk systemd:libsystemd curl:libcurl isal:libisal $(CHECKSUM_LIBRARIES)
# Only the nodes of a cluster need these, and have them.
CLUSTER_LIBRARIES := dlm_lt:libdlm_lt cmap:libcmap

column = $(foreach row,$(2),$(word $(1),$(subst :, ,$(row))))
ALL_LIBRARIES := $(REQUIRED_LIBRARIES) $(OPTIONAL_LIBRARIES) $(CLUSTER_LIBRARIES)
LOADED_LIBRARIES := $(call column,2,$(ALL_LIBRARIES))

# Each is expanded on first use, so that a target can install the libraries before anything asks for them.
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $$(patsubst -I%,-isystem %, \
	$$(shell $(PKG_CONFIG) --cflags $(LINKED_LIBRARIES) $(LOADED_LIBRARIES))))$(LIBRARY_CFLAGS)
LIBRARY_LIBS = $(shell $(PKG_CONFIG) --libs $(LINKED_LIBRARIES))
SONAMES = $(eval SONAMES := $$(shell for name in $(call column,1,$(ALL_LIBRARIES)); do \
	objdump -p "$$$$($(CC) -print-file-name=lib$$$$name.so)"; done | sed -n 's/^ *SONAME *//p'))$(SONAMES)

# $(call sonames,ROWS)
sonames = $(foreach name,$(call column,1,$(1)),$(filter lib$(name).so.%,$(SONAMES)))
comma := ,
note_entries = $(foreach soname,$(call sonames,$(1)),{\"soname\":[\"$(soname)\"]$(comma)\"priority\":\"$(2)\"})
DLOPEN_NOTE = $(strip $(call note_entries,$(REQUIRED_LIBRARIES),required) $(call note_entries,$(OPTIONAL_LIBRARIES),recommended) \
	$(call note_entries,$(CLUSTER_LIBRARIES),suggested))
SONAME_FLAGS = $(foreach soname,$(SONAMES),-DSONAME_$(firstword $(subst ., ,$(soname:lib%=%)))='"$(soname)"') \
	-DDLOPEN_NOTE='"[$(subst } {,}$(comma){,$(DLOPEN_NOTE))]"'

# Debian names the package of each after its soname.
.PHONY: debian-substvars
debian-substvars:
	@echo 'mdkeep:Depends=$(addsuffix $(comma),$(subst .so.,,$(call sonames,$(REQUIRED_LIBRARIES) systemd)))'
	@echo 'mdkeep:Recommends=$(addsuffix $(comma),$(subst .so.,,$(call sonames,$(filter-out systemd:%,$(OPTIONAL_LIBRARIES)))))'
