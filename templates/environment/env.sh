# Source this to use the software where it was unpacked:  . ./env.sh
# In bash and zsh that works from any folder; in other shells, from this one.
{% if targets %}
# Set ROCKPKG_GFX first to pick among: {{ targets | map("first") | join(" ") }}
{% endif %}

rockpkg_root=$0
[ -z "${BASH_VERSION:-}" ] || rockpkg_root=$BASH_SOURCE
[ -n "${BASH_VERSION:-}${ZSH_VERSION:-}" ] || rockpkg_root=./env.sh
rockpkg_root=$(dirname -- "$(readlink -f -- "$rockpkg_root")")
if [ ! -f "$rockpkg_root/env.sh" ]; then
    echo "env.sh: change to the folder that holds this file first" >&2
    return 1
fi

{% if targets %}
rockpkg_gfx=${ROCKPKG_GFX:-{{ targets[0][0] }}}
case $rockpkg_gfx in
{% for gfx, variables in targets %}
    {{ gfx }})
    {% for variable, pieces in variables | items %}
        export {{ variable }}={{ pieces | map("sh") | join('"$rockpkg_root"') }}
    {% endfor %}
        ;;
{% endfor %}
    *)
        echo "env.sh: there is no target $rockpkg_gfx here" >&2
        return 1
        ;;
esac
{% else %}
{% for variable, pieces in shared | items %}
export {{ variable }}={{ pieces | map("sh") | join('"$rockpkg_root"') }}
{% endfor %}
{% endif %}

export CMAKE_PREFIX_PATH="$rockpkg_root${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
export CPATH="$rockpkg_root/include${CPATH:+:$CPATH}"
for rockpkg_folder in "$rockpkg_root/share" "$rockpkg_root/lib64" "$rockpkg_root/lib"; do
    [ ! -d "$rockpkg_folder/pkgconfig" ] ||
        export PKG_CONFIG_PATH="$rockpkg_folder/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
done
export LIBRARY_PATH="$rockpkg_root/lib:$rockpkg_root/lib64${LIBRARY_PATH:+:$LIBRARY_PATH}"
for rockpkg_folder in "$rockpkg_root"{{ ' "$rockpkg_root/targets/$rockpkg_gfx"' if targets else "" }}; do
    export PATH="$rockpkg_folder/bin:$PATH"
    export LD_LIBRARY_PATH="$rockpkg_folder/lib:$rockpkg_folder/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
{% for folder in python %}
[ ! -d "$rockpkg_root"/{{ folder | sh }} ] || export PYTHONPATH="$rockpkg_root"/{{ folder | sh }}"${PYTHONPATH:+:$PYTHONPATH}"
{% endfor %}
for rockpkg_folder in "$rockpkg_root/man" "$rockpkg_root/share/man"; do
    # An empty entry stands for the system's pages.
    [ ! -d "$rockpkg_folder" ] || export MANPATH="$rockpkg_folder:${MANPATH:-}"
done
unset rockpkg_root rockpkg_gfx rockpkg_folder
