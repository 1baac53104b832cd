set -e
cd /run/trial
fail() {
    echo "$*"
    exit 1
}
empty() {
    for folder; do rm -rf "$folder" && mkdir -p "$folder"; done
}
listing() {
    :
{% for prefix in prefixes %}
    find {{ prefix | sh }} 2>/dev/null || :
{% endfor %}
}
listing | sort >before

{% if manager == "apt" %}
rm -rf /etc/apt /var/lib/apt/extended_states
empty /etc/apt/sources.list.d /etc/apt/apt.conf.d /etc/apt/preferences.d /var/lib/apt/lists /var/cache/apt/archives
cp client-config /etc/apt/sources.list.d/trial.sources
apt-get -q update --error-on=any
change() { apt-get -qy -o Dpkg::Options::=--force-unsafe-io --no-install-recommends "$@"; }
remove() { apt-get -qy autoremove --purge "$@"; }
installed() { dpkg-query -Wf '${db:Status-Status} ${Package} ${Version}\n' | sed -n 's/^installed //p' | sort; }
is_whole() { ! dpkg --verify "$@" | grep -v ' /usr/share/doc/' | grep '^missing'; }
{% else %}
empty /etc/yum.repos.d /etc/zypp/repos.d /etc/zypp/services.d /var/lib/rpm /var/lib/dnf /var/cache/dnf /var/cache/zypp
mkdir -p /etc/rpm
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros.dbpath
rpm -U --justdb --nosignature base.rpm
rpm --import key.asc
{% if manager == "dnf" %}
cp client-config /etc/yum.repos.d/trial.repo
manager() {
    dnf -y --noplugins --releasever=9 --setopt=protected_packages=rockpkg-stand-in --setopt=install_weak_deps=0 "$@"
}
{% else %}
cp client-config /etc/zypp/repos.d/trial.repo
printf '[main]\nsolver.onlyRequires = true\n' >zypp.conf
manager() { ZYPP_CONF=/run/trial/zypp.conf zypper --non-interactive "$@"; }
{% endif %}
change() {
    { manager "$@" 2>&1 || echo "the $1 failed"; } | tee log
    # The clients only warn of a script that failed.
    ! grep -qE "the $1 failed|scriptlet failed|Error in [A-Z]+ scriptlet" log || exit 1
}
remove() { manager remove "$@"; }
installed() { rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\n' | sort; }
is_whole() { rpm -V "$@"; }
{% endif %}

check_and_remove() {
    is_whole "$@" || fail "the installed files differ from the packages"
    for choice in $(find /etc/alternatives -type l -newer trial.sh); do
        [ -e "$choice" ] || fail "$choice leads to no file"
    done
    remove "$@"
    listing | sort | comm -13 before - >left
    [ ! -s left ] || fail "left behind after removal: $(head -n 5 left)"
}

{% for names in rounds %}
set -- {{ names | map("sh") | join(" ") }}
change install "$@"
check_and_remove "$@"
{% endfor %}
{% if upgrade %}

installed >without
set --
{% for name in upgrade.packages %}
set -- "$@" {{ (name ~ ("-" if manager == "dnf" else "=") ~ upgrade.packages[name]) | sh }}
{% endfor %}
change install "$@"
change {{ "dist-upgrade" if manager == "apt" else "update" }}
installed | comm -13 without - >upgraded
{% for name in upgrade.outdated %}
! grep -Fx {{ (name ~ " " ~ upgrade.packages[name]) | sh }} upgraded || fail "the upgrade left that package as it was"
{% endfor %}
{% for name in upgrade.expected %}
grep -qFx {{ (name ~ " " ~ upgrade.expected[name]) | sh }} upgraded || fail {{ name | sh }}" did not come through the upgrade"
{% endfor %}
check_and_remove $(cut -d ' ' -f 1 upgraded)
{% endif %}
