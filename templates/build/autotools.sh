cd {{ source | sh }}
build=$PWD
if [ ! -f configure ]; then
    if [ ! -f configure.ac ] && [ ! -f configure.in ]; then
        echo 'The source has no configure or configure.ac. Name its folder with `subdir`, or use system = "script".' >&2
        exit 1
    elif ! command -v autoreconf >/dev/null; then
        echo 'The source has no configure, and autoreconf is missing. Install autoconf, automake and libtool.' >&2
        exit 1
    fi
    ACLOCAL_PATH=$NEEDS/share/aclocal${ACLOCAL_PATH:+:$ACLOCAL_PATH} autoreconf --force --install
{% if not is_patched %}
else
    # With the times that a checkout gives, make would want the very automake that upstream used.
    find . -type f -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
{% endif %}
fi

# With any flags set, configure no longer optimises by itself.
export CFLAGS="-O2 ${CFLAGS-}" CXXFLAGS="-O2 ${CXXFLAGS-}" FFLAGS="-O2 ${FFLAGS-}" FCFLAGS="-O2 ${FCFLAGS-}"
# The linker reads this file itself, so no make or shell expands the dollar signs.
echo '--enable-new-dtags -rpath $ORIGIN:$ORIGIN/../lib' >{{ work | sh }}/runpath
export LDFLAGS=-Wl,@{{ work | sh }}/runpath"${LDFLAGS:+ $LDFLAGS}"
# libtool adds no RUNPATH for these folders. The last colon keeps the system's own.
export LT_SYS_LIBRARY_PATH="$PREFIX/lib:$NEEDS/lib:"

chmod +x configure
./configure --prefix="$PREFIX" --libdir="$PREFIX/lib" --disable-dependency-tracking \
{% for argument in arguments %}
    {{ argument | sh }} \
{% endfor %}

# Only now, or configure could write the path of a stand-in for a compiler into what is installed.
PATH=${COMPILER_LAUNCHER:+${COMPILER_LAUNCHER%/*}/bin:}$PATH make -j "$JOBS"
make install DESTDIR="$DESTDIR"
# libtool's archives name folders of the build, and every package would own the index of info pages.
find "$DESTDIR" -name '*.la' ! -type d -exec rm {} +
rm -f "$DESTDIR$PREFIX/share/info/dir"
{{ run }}
