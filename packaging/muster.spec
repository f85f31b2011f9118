# The tree is complete, so nothing is stripped, split off or added.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _buildhost localhost
%global _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
# The rpm of CentOS 7 cannot read zstd.
%global _binary_payload w1.xzdio

Name: muster
Version: %{muster_version}
Release: 1
Summary: LSF-compatible workload manager
License: Apache-2.0
# The libraries inside are private: they must neither satisfy nor need another package.
AutoReqProv: no
Requires: glibc >= %{glibc}

%description
Muster takes LSF's commands, job scripts and configuration files. Its masters
replicate by Raft. This package has the commands, the master and the slave.

%install
mkdir -p '%{buildroot}'
cp -a '%{tree}' '%{buildroot}/usr'

%post
# It restarts nothing, so that an administrator can upgrade one master at a time.
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || true
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now muster-slave.service muster-master.service || true
fi

%files
%defattr(-,root,root,-)
/usr/bin/*
/usr/lib/muster
/usr/lib/systemd/system/*
/usr/share/doc/muster
/usr/share/man/man1/*
/usr/share/muster
