# Every start pays for a linked library, and udev starts us once per disk. Those that the boot path does not
# need give only their headers here, and are loaded on first use.
LINKED_LIBRARIES := libudev json-c
LOADED_LIBRARIES := blkid smartcols inih libcurl libsystemd devmapper libisal

# Expanded on first use, so that a target can install the libraries before anything asks for them.
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $$(patsubst -I%,-isystem %, \
	$$(shell $(PKG_CONFIG) --cflags $(LINKED_LIBRARIES) $(LOADED_LIBRARIES))))$(LIBRARY_CFLAGS)
LIBRARY_LIBS = $(shell $(PKG_CONFIG) --libs $(LINKED_LIBRARIES))
