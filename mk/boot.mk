# The boot hooks, the taking of mdadm's place, and the packages. docs/boot.md is the manual.
.PHONY: install-boot uninstall-boot install-mdadm mdadm-names deb rpm

# These tools look in one place each, so only a private prefix moves them.
SYSTEM_ROOT = $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))
INITRAMFS_TOOLS_DIR ?= $(SYSTEM_ROOT)/usr/share/initramfs-tools
DRACUT_DIR ?= $(SYSTEM_ROOT)/usr/lib/dracut/modules.d/91mdkeep
SHUTDOWN_DIR ?= $(SYSTEM_ROOT)/lib/systemd/system-shutdown
MDADM_SBINDIR ?= $(SYSTEM_ROOT)/sbin
MDADM_UDEVDIR ?= $(SYSTEM_ROOT)/lib/udev/rules.d
MDADM_UNITDIR ?= $(SYSTEM_ROOT)/lib/systemd/system

# SOURCE:DESTINATION
BOOT_SCRIPTS = \
	initramfs/tools/hook:$(INITRAMFS_TOOLS_DIR)/hooks/mdkeep \
	initramfs/tools/init-top:$(INITRAMFS_TOOLS_DIR)/scripts/init-top/mdkeep \
	initramfs/tools/local-block:$(INITRAMFS_TOOLS_DIR)/scripts/local-block/mdkeep \
	$(call into,$(DRACUT_DIR),$(wildcard initramfs/dracut/*)) \
	$(call into,$(DATADIR)/mdkeep,initramfs/boot-wait initramfs/renew-mdmon) \
	$(call into,$(SHUTDOWN_DIR),systemd/mdkeep.shutdown)

install: install-boot
uninstall: uninstall-boot

install-boot:
	@$(call install_data,$(BOOT_SCRIPTS))
	@set -e; for pair in $(BOOT_SCRIPTS); do \
		sed -i -e 's,/usr/share/mdkeep/,$(DATADIR)/mdkeep/,; s,in /lib/udev/rules.d ,in $(UDEVDIR) ,' -e 's,@UNITDIR@,$(UNITDIR),' \
			-e 's/@LIBRARIES@/$(call sonames,$(REQUIRED_LIBRARIES))/' \
			-e 's/@CHECKSUM_LIBRARIES@/$(call sonames,$(CHECKSUM_LIBRARIES))/' "$(DESTDIR)$${pair#*:}"; \
		chmod 755 "$(DESTDIR)$${pair#*:}"; \
	done

uninstall-boot:
	@for pair in $(BOOT_SCRIPTS); do rm -f "$(DESTDIR)$${pair#*:}"; done

# $(call as_mdadm,SOURCE,DESTINATION): the same file under mdadm's names, which dracut and others look for.
as_mdadm = install -d "$(dir $(DESTDIR)$(2))" && sed -e '/^\# BEGIN beside mdadm/,/^\# END/d' \
	-e 's,/usr/sbin/mdkeep mdadm,$(MDADM_SBINDIR)/mdadm,' -e 's,/usr/sbin/mdkeep,$(SBINDIR)/mdkeep,' \
	-e 's,mdkeep-last-resort,mdadm-last-resort,' $(1) >"$(DESTDIR)$(2)"

install-mdadm:
	@test ! -f "$(DESTDIR)$(MDADM_SBINDIR)/mdadm" || test -L "$(DESTDIR)$(MDADM_SBINDIR)/mdadm" || \
		{ echo "mdadm is installed: remove its package first, or use the packages of 'make deb'" >&2; exit 1; }
	@$(MAKE) --no-print-directory install mdadm-names
	@echo "Now rebuild the initramfs: mdkeep config save --boot-image rebuild"

mdadm-names: manual
	install -d "$(DESTDIR)$(MDADM_SBINDIR)"
	ln -sfn $(SBINDIR)/mdkeep "$(DESTDIR)$(MDADM_SBINDIR)/mdadm"
	ln -sfn $(SBINDIR)/mdkeep "$(DESTDIR)$(MDADM_SBINDIR)/mdmon"
	@$(call as_mdadm,udev/63-mdkeep-arrays.rules,$(MDADM_UDEVDIR)/63-md-raid-arrays.rules)
	@$(call as_mdadm,udev/64-mdkeep-assembly.rules,$(MDADM_UDEVDIR)/64-md-raid-assembly.rules)
	@$(call as_mdadm,systemd/mdkeep-last-resort@.timer,$(MDADM_UNITDIR)/mdadm-last-resort@.timer)
	@$(call as_mdadm,systemd/mdkeep-last-resort@.service,$(MDADM_UNITDIR)/mdadm-last-resort@.service)
	@$(call install_data,$(call into,$(MDADM_UNITDIR),systemd/mdmonitor.service))
	@# A removed mdadm package leaves its init scripts, which would start a second monitor.
	ln -sfn /dev/null "$(DESTDIR)$(MDADM_UNITDIR)/mdadm.service"
	ln -sfn /dev/null "$(DESTDIR)$(MDADM_UNITDIR)/mdadm-waitidle.service"
	@$(call install_data,$(call into,$(MANDIR)/man5,$(BUILD)/man/mdadm.conf.5))
	install -d "$(DESTDIR)$(MANDIR)/man8"
	ln -sfn mdkeep-mdadm.8 "$(DESTDIR)$(MANDIR)/man8/mdadm.8"
	ln -sfn mdkeep-mdmon.8 "$(DESTDIR)$(MANDIR)/man8/mdmon.8"

PACKAGED = $(filter-out build $(BUILD) tests bench,$(wildcard *))

# In a copy, as the tools write beside the source. Its objects are kept for the next time.
deb:
	mkdir -p $(BUILD)/deb/mdkeep
	find $(BUILD)/deb -maxdepth 1 -type f -delete
	find $(BUILD)/deb/mdkeep -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
	cp -a $(PACKAGED) $(BUILD)/deb/mdkeep/
	cd $(BUILD)/deb/mdkeep && env -u MAKEFLAGS -u MAKELEVEL -u BUILD dpkg-buildpackage --build=binary --no-pre-clean --no-sign
	@ls $(BUILD)/deb/*.deb

# --nodeps, as Debian's rpm knows of no installed package.
rpm:
	mkdir -p $(BUILD)/rpm/SOURCES
	tar -czf $(BUILD)/rpm/SOURCES/mdkeep-$(VERSION).tar.gz --transform 's,^,mdkeep-$(VERSION)/,S' $(PACKAGED)
	env -u MAKEFLAGS -u MAKELEVEL -u BUILD rpmbuild -bb --nodeps --define '_topdir $(abspath $(BUILD))/rpm' rpm/mdkeep.spec
	@ls $(BUILD)/rpm/RPMS/*/*.rpm
