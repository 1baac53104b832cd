cd {{ source | sh }}
build={{ work | sh }}/build
# On installing, Meson drops every RUNPATH but one that is given in this way.
export LDFLAGS='-Wl,--enable-new-dtags -Wl,-rpath,$ORIGIN:$ORIGIN/../lib'"${LDFLAGS:+ $LDFLAGS}"
meson setup "$build" -Dprefix="$PREFIX" -Dlibdir=lib -Dbuildtype=release -Dwrap_mode=nodownload \
{% for argument in arguments %}
    {{ argument | sh }} \
{% endfor %}

PATH=${COMPILER_LAUNCHER:+${COMPILER_LAUNCHER%/*}/bin:}$PATH ninja -C "$build" -j "$JOBS"
meson install -C "$build" --no-rebuild
{{ run }}
