set -e
cd /run/trial
set -- {{ packages | map("sh") | join(" ") }}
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
apt-get -qy -o Dpkg::Options::=--force-unsafe-io install "$@"
{% else %}
empty /etc/yum.repos.d /etc/zypp/repos.d /etc/zypp/services.d /var/lib/rpm /var/lib/dnf /var/cache/dnf /var/cache/zypp
mkdir -p /etc/rpm
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros.dbpath
rpm -U --justdb --nosignature base.rpm
rpm --import key.asc
{% if manager == "dnf" %}
cp client-config /etc/yum.repos.d/trial.repo
manager() { dnf -y --noplugins --releasever=9 --setopt=protected_packages=rockpkg-stand-in "$@"; }
{% else %}
cp client-config /etc/zypp/repos.d/trial.repo
manager() { zypper --non-interactive "$@"; }
{% endif %}
{ manager install "$@" 2>&1 || echo "the install failed"; } | tee log
# The clients only warn of a script that failed.
! grep -qE 'the install failed|scriptlet failed|Error in [A-Z]+ scriptlet' log || exit 1
rpm -V "$@" || fail "the installed files differ from the packages"
{% endif %}

for choice in $(find /etc/alternatives -type l -newer trial.sh); do
    [ -e "$choice" ] || fail "$choice leads to no file"
done

{% if manager == "apt" %}
apt-get -qy autoremove --purge "$@"
{% else %}
manager remove "$@"
{% endif %}
listing | sort | comm -13 before - >left
[ ! -s left ] || fail "left behind after removal: $(head -n 5 left)"
