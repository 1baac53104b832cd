# Source this to use the software where it was unpacked:  . ./env.sh
# In bash and zsh that works from any folder; in other shells, from this one.
# Set ROCKPKG_GFX first to pick among: {{ targets | map("first") | join(" ") }}

rockpkg_root=$0
[ -z "${BASH_VERSION:-}" ] || rockpkg_root=$BASH_SOURCE
[ -n "${BASH_VERSION:-}${ZSH_VERSION:-}" ] || rockpkg_root=./env.sh
rockpkg_root=$(dirname -- "$(readlink -f -- "$rockpkg_root")")
if [ ! -f "$rockpkg_root/env.sh" ]; then
    echo "env.sh: change to the folder that holds this file first" >&2
    return 1
fi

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

export CMAKE_PREFIX_PATH="$rockpkg_root${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
export CPATH="$rockpkg_root/include${CPATH:+:$CPATH}"
export PKG_CONFIG_PATH="$rockpkg_root/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"
export LIBRARY_PATH="$rockpkg_root/lib${LIBRARY_PATH:+:$LIBRARY_PATH}"
for rockpkg_folder in "$rockpkg_root" "$rockpkg_root/targets/$rockpkg_gfx"; do
    export PATH="$rockpkg_folder/bin:$PATH"
    export LD_LIBRARY_PATH="$rockpkg_folder/lib:$rockpkg_folder/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
unset rockpkg_root rockpkg_gfx rockpkg_folder
