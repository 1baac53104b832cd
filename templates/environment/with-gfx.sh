#!/bin/sh
# Runs a command with one target's files first, as that target's module does:  with-gfx COMMAND...
# The target is $ROCKPKG_GFX, or else that of a GPU in this machine, or else {{ targets[0].gfx }}.

if [ -z "${ROCKPKG_GFX:-}" ]; then
    for rockpkg_node in /sys/class/kfd/kfd/topology/nodes/*/properties; do
        [ -r "$rockpkg_node" ] || continue
        # A container may be refused the nodes of GPUs that it was not given.
        while read -r rockpkg_line; do
            case $rockpkg_line in
{% for target in targets %}
                "gfx_target_version {{ target.driver_version }}") ROCKPKG_GFX=${ROCKPKG_GFX:-{{ target.gfx }}} ;;
{% endfor %}
            esac
        done 2>/dev/null <"$rockpkg_node"
    done
fi

export ROCKPKG_GFX="${ROCKPKG_GFX:-{{ targets[0].gfx }}}"
case $ROCKPKG_GFX in
{% for target in targets %}
    {{ target.gfx }})
    {% for variable, folder in target.prepended %}
        export {{ variable }}={{ folder | sh }}"${{ "{" }}{{ variable }}:+:${{ variable }}}"
    {% endfor %}
    {% for variable, value in target.set | items %}
        export {{ variable }}={{ value | sh }}
    {% endfor %}
    {% for variable in target.unset %}
        unset {{ variable }}
    {% endfor %}
        ;;
{% endfor %}
    *)
        echo "with-gfx: ROCKPKG_GFX is $ROCKPKG_GFX, and this image has: {{ targets | map(attribute="gfx") | join(" ") }}" >&2
        exit 2
        ;;
esac
exec "$@"
