{# The update-alternatives of RHEL is another program than Debian's: it has no --quiet and no --query. #}
own=$prefix/targets/{{ gfx }}
{% if moment != "after_removal" %}
ranks=/var/lib/{{ stem | sh }}
{% endif %}
{% if moment == "before_removal" %}
{% for name, path in links %}
update-alternatives --remove {{ name | sh }} "$own"/{{ path | sh }} >/dev/null || :
{% endfor %}
{% else %}
{% if moment == "after_install" %}
state() { LC_ALL=C update-alternatives --display "$1" 2>/dev/null || :; }
manual=
{% endif %}

# An upgrade may have renamed a file: unregister each path that the package no longer switches.
for choice in /etc/alternatives/{{ stem | sh }}_*; do
    chosen=$(readlink "$choice") || continue
    name=${choice##*/} path=${chosen#"$prefix"/targets/*/}
    [ "$path" != "$chosen" ] || continue
{% if moment == "after_install" %}
    case $(state "$name") in "$name - manual"* | "$name - status is manual"*)
        # A manual choice is left for the chosen target's script to find.
        [ "$chosen" = "$own/$path" ] || continue
        manual=yes
    esac
{% if links %}
    case $name in {% for name, path in links %}{{ name | sh }}{{ " | " if not loop.last }}{% endfor %}) continue ;; esac
{% endif %}
{% else %}
    [ ! -e "$own/$path" ] || continue
{% endif %}
    # --remove takes away any link at the usual path, even one that the host package now owns.
    link=$(readlink "$prefix/$path") || link=$choice
    update-alternatives --remove "$name" "$own/$path" >/dev/null 2>&1 || :
    [ "$link" = "$choice" ] || ln -sfn -- "$link" "$prefix/$path"
    # The link kept the package manager from removing folders that only the old version had.
    while [ "$path" != "${path%/*}" ] && [ ! -e "$own/${path%/*}" ]; do
        path=${path%/*}
        rmdir "$prefix/$path" 2>/dev/null || break
    done
done
{% endif %}
{% if moment == "before_removal" or not links %}
rm -f "$ranks/{{ gfx }}"
rmdir "$ranks" 2>/dev/null || :
{% elif moment == "after_install" %}

# The target of a GPU in this machine wins. Among equals, the one that was installed first does.
# That order has files of its own, since update-alternatives forgets it when an upgrade renames a file.
if [ ! -s "$ranks/{{ gfx }}" ]; then
    mkdir -p "$ranks"
    lowest=$(cat "$ranks"/* 2>/dev/null | sort -n | head -n 1)
    echo $((${lowest:-1000} - 1)) >"$ranks/{{ gfx }}"
fi
read -r rank <"$ranks/{{ gfx }}"
if grep -qsx 'gfx_target_version {{ driver_version }}' /sys/class/kfd/kfd/topology/nodes/*/properties; then
    rank=$((rank + 1000))
fi

register() {
    before=$(state "$1")
    update-alternatives --install "$prefix/$2" "$1" "$own/$2" "$rank"
    case $before in
        # RHEL's program does not choose again when a rank changes, and would then take the link for a manual one.
        "$1 - status is auto"*"$own/$2 - "*) update-alternatives --auto "$1" ;;
        *"$own/$2 - "*) ;;
        # A new or renamed file follows a manual choice of this target.
        *) [ -z "$manual" ] || update-alternatives --set "$1" "$own/$2" ;;
    esac
} >/dev/null
{% for name, path in links %}
register {{ name | sh }} {{ path | sh }}
{% endfor %}
{% endif %}
