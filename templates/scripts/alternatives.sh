{# The update-alternatives of RHEL is another program than Debian's, and has no --quiet. #}
own=$prefix/targets/{{ gfx }}
{% if moment != "after_removal" %}
ranks=/var/lib/{{ stem | sh }}
{% endif %}
{% if moment == "before_removal" %}
{% for name, path in links %}
update-alternatives --remove {{ name | sh }} "$own"/{{ path | sh }} >/dev/null || :
{% endfor %}
{% else %}

# An upgrade may have renamed a file: unregister each path that is gone.
for choice in /etc/alternatives/{{ stem | sh }}_*; do
    chosen=$(readlink "$choice") || continue
    path=${chosen#"$prefix"/targets/*/}
    if [ "$path" != "$chosen" ] && [ ! -e "$own/$path" ]; then
        update-alternatives --remove "${choice##*/}" "$own/$path" >/dev/null 2>&1 || :
        # The link kept the package manager from removing folders that only the old version had.
        while [ "$path" != "${path%/*}" ] && [ ! -e "$own/${path%/*}" ]; do
            path=${path%/*}
            rmdir "$prefix/$path" 2>/dev/null || break
        done
    fi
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
{% for name, path in links %}
update-alternatives --install "$prefix"/{{ path | sh }} {{ name | sh }} "$own"/{{ path | sh }} "$rank" >/dev/null
{% endfor %}
{% endif %}
