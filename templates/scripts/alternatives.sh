{# The update-alternatives of RHEL is another program than Debian's, and has no --quiet. #}
own=$prefix/targets/{{ gfx }}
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
{% if moment == "after_install" and links %}

# The priorities of all targets of this recipe, a line each: "<priority> <path>".
priorities() {
    for choice in /etc/alternatives/{{ stem | sh }}_*; do
        LC_ALL=C update-alternatives --display "${choice##*/}" 2>/dev/null || :
    done | sed -n 's/^\(\/.*\) - priority \([0-9][0-9]*\)$/\2 \1/p'
}

# The target of a GPU in this machine wins. Among equals, the one that was installed first does.
rank=$(priorities | {
    next=999
    while read -r priority path; do
        case $path in "$own"/*) mine=$((priority % 1000)) ;; esac
        if [ $((priority % 1000)) -le "$next" ]; then next=$((priority % 1000 - 1)); fi
    done
    echo "${mine:-$next}"
})
if grep -qsx 'gfx_target_version {{ driver_version }}' /sys/class/kfd/kfd/topology/nodes/*/properties; then
    rank=$((rank + 1000))
fi
{% for name, path in links %}
update-alternatives --install "$prefix"/{{ path | sh }} {{ name | sh }} "$own"/{{ path | sh }} "$rank" >/dev/null
{% endfor %}
{% endif %}
