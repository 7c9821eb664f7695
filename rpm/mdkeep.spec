# For Fedora, and RHEL 9 with CRB and EPEL. It is built with Debian's rpm by `make rpm`; no RPM system has run it.
%{!?_unitdir: %global _unitdir /usr/lib/systemd/system}
%{!?_udevrulesdir: %global _udevrulesdir /usr/lib/udev/rules.d}
%global places PREFIX=%{_prefix} SBINDIR=%{_sbindir} MDADM_SBINDIR=%{_sbindir} UNITDIR=%{_unitdir} UDEVDIR=%{_udevrulesdir} MDADM_UNITDIR=%{_unitdir} MDADM_UDEVDIR=%{_udevrulesdir} SHUTDOWN_DIR=/usr/lib/systemd/system-shutdown ZSH_COMPLETION_DIR=%{_datadir}/zsh/site-functions

Name:           mdkeep
Version:        0.2.0
Release:        1%{?dist}
Summary:        Administer and watch Linux software RAID (md) arrays
License:        LicenseRef-none
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  binutils gcc make
BuildRequires:  pkgconfig(blkid) pkgconfig(devmapper) pkgconfig(inih) pkgconfig(json-c) pkgconfig(libcurl)
BuildRequires:  pkgconfig(libdlm_lt) pkgconfig(libcmap)
BuildRequires:  pkgconfig(libisal) pkgconfig(libsystemd) pkgconfig(libudev) pkgconfig(smartcols) pkgconfig(fdisk)
# These libraries are loaded on first use, so rpm does not find them by itself.
Requires:       inih libblkid libfdisk libsmartcols systemd-libs
Requires:       kmod systemd-udev
Recommends:     cryptsetup-libs device-mapper-libs isa-l libcurl
Suggests:       dosfstools fio lvm2 smartmontools

%description
mdkeep creates, assembles, repairs, scrubs and monitors ordinary md arrays.
It shows what it will do before it does it, and saves what it overwrites.

It can be installed beside mdadm, which then still starts the arrays at boot.
Without mdadm, mdkeep starts them.

%package mdadm
Summary:        mdkeep in the place of mdadm
BuildArch:      noarch
Requires:       %{name} = %{version}-%{release}
Provides:       mdadm = 4.2
Conflicts:      mdadm

%description mdadm
This package gives mdkeep the name, the udev rules and the units of mdadm, so
that installers, boot loaders and scripts that call mdadm keep working.

%prep
%setup -q

%build
%{?set_build_flags}
%make_build

%install
make install mdadm-names %{places} DESTDIR=%{buildroot}
rm -r %{buildroot}%{_datadir}/initramfs-tools

%post
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload && udevadm control --reload
	! grep -qs ^md /proc/mdstat || systemctl restart mdkeep-monitor.service
fi || :
%{_datadir}/mdkeep/renew-mdmon ours || :

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl disable --now mdkeep-monitor.service mdkeep-scrub.timer
fi || :
[ "$1" != 0 ] || %{_datadir}/mdkeep/renew-mdmon back || :

%posttrans mdadm
%{_datadir}/mdkeep/renew-mdmon all || :
echo "Now rebuild the initramfs: mdkeep config save --boot-image rebuild"

%files
%{_sbindir}/mdkeep
%dir %{_sysconfdir}/mdkeep
%config(noreplace) %attr(0600,root,root) %{_sysconfdir}/mdkeep/mdkeep.conf
%{_unitdir}/mdkeep*
%{_udevrulesdir}/*mdkeep*
/usr/lib/dracut/modules.d/91mdkeep
/usr/lib/systemd/system-shutdown/mdkeep.shutdown
/usr/lib/ocf/resource.d/mdkeep
%{_datadir}/mdkeep
%{_datadir}/bash-completion/completions/mdkeep
%{_datadir}/fish/vendor_completions.d/mdkeep.fish
%{_datadir}/zsh/site-functions/_mdkeep
%doc %{_datadir}/doc/mdkeep
%{_mandir}/man*/mdkeep*

%files mdadm
%{_sbindir}/mdadm
%{_sbindir}/mdmon
%{_unitdir}/mdadm*
%{_unitdir}/mdmonitor.service
%{_udevrulesdir}/*md-raid*
%{_mandir}/man5/mdadm.conf.5*
%{_mandir}/man8/mdadm.8*
%{_mandir}/man8/mdmon.8*
