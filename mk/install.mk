# Installs beside mdadm: only files with "mdkeep" in their name, and none that is listed in MDADM_ONLY.
.PHONY: install uninstall

PREFIX ?= /usr/local
SBINDIR ?= $(PREFIX)/sbin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/mdkeep
UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
# Pacemaker looks in one place, whatever the prefix.
OCFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/usr,$(PREFIX))/lib/ocf/resource.d/mdkeep
BASH_COMPLETION_DIR ?= $(DATADIR)/bash-completion/completions
ZSH_COMPLETION_DIR ?= $(DATADIR)/zsh/$(if $(filter /usr,$(PREFIX)),vendor-completions,site-functions)
FISH_COMPLETION_DIR ?= $(DATADIR)/fish/vendor_completions.d
# mdkeep reads /etc whatever the prefix, but a private prefix must leave /etc alone.
CONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc/mdkeep

beside_mdadm = $(foreach file,$(filter-out $(MDADM_ONLY),$(1)),$(if $(findstring mdkeep,$(notdir $(file))),$(file)))
into = $(foreach file,$(2),$(file):$(1)/$(notdir $(file:.in=)))

# SOURCE:DESTINATION
INSTALLED_DATA = \
	$(foreach page,$(call beside_mdadm,$(MAN_PAGES)),$(call into,$(MANDIR)/man$(subst .,,$(suffix $(page))),$(page))) \
	$(call into,$(UNITDIR),$(call beside_mdadm,$(wildcard $(addprefix systemd/*.,service* timer* target* socket*)))) \
	$(call into,$(UDEVDIR),$(call beside_mdadm,$(wildcard udev/*.rules*))) \
	$(foreach page,$(wildcard README.md CHANGELOG.md docs/*.md docs/internals/*.md),$(page):$(DOCDIR)/$(page)) \
	$(call into,$(DOCDIR)/examples,$(wildcard conf/*.*) ansible/mdkeep.py) \
	ocf/array:$(OCFDIR)/array \
	$(BUILD)/completions/mdkeep.bash:$(BASH_COMPLETION_DIR)/mdkeep \
	$(BUILD)/completions/_mdkeep:$(ZSH_COMPLETION_DIR)/_mdkeep \
	$(BUILD)/completions/mdkeep.fish:$(FISH_COMPLETION_DIR)/mdkeep.fish

# $(call install_data,SOURCE:DESTINATION...), with @SBINDIR@, @DOCDIR@ and /usr/sbin/mdkeep made to fit.
install_data = set -e; for pair in $(1); do \
		to="$(DESTDIR)$${pair\#*:}"; \
		install -D -m 644 "$${pair%%:*}" "$$to"; \
		sed -i 's,/usr/sbin/mdkeep,@SBINDIR@/mdkeep,g; s,@SBINDIR@,$(SBINDIR),g; s,@DOCDIR@,$(DOCDIR),g' "$$to"; \
	done

install: all manual
	install -D -m 755 $(BUILD)/mdkeep "$(DESTDIR)$(SBINDIR)/mdkeep"
	@$(call install_data,$(INSTALLED_DATA))
	@chmod 755 "$(DESTDIR)$(OCFDIR)/array"
	@test -e "$(DESTDIR)$(CONFDIR)/mdkeep.conf" || install -D -m 600 conf/mdkeep.conf "$(DESTDIR)$(CONFDIR)/mdkeep.conf"
	@if $(if $(DESTDIR),false,$(if $(filter /usr /usr/local,$(PREFIX)),test -d /run/systemd/system,false)); then \
		systemctl daemon-reload && udevadm control --reload && \
		udevadm trigger --subsystem-match=block --property-match=ID_FS_TYPE=linux_raid_member && \
		if grep -qs ^md /proc/mdstat; then systemctl restart mdkeep-monitor; fi; \
	fi

# The configuration and the state stay.
uninstall:
	rm -f "$(DESTDIR)$(SBINDIR)/mdkeep"
	@for pair in $(INSTALLED_DATA); do rm -f "$(DESTDIR)$${pair#*:}"; done
