cd {{ source | sh }}
build=$PWD
site=$DESTDIR$PREFIX/lib/python
cat >"$TMPDIR/settings.json" <<'SETTINGS'
{{ python | tojson }}
SETTINGS
mkdir "$TMPDIR/installer"
cat >"$TMPDIR/installer/install.py" <<'INSTALLER'
{{ installer }}
INSTALLER
{{ python.interpreter | sh }} -B "$TMPDIR/installer/install.py" "$TMPDIR/settings.json"
(
:
{{ run }}
)

cd "$TMPDIR/installer"
# Bytecode that names the prefix. It is checked against its source's hash, since packing sets each file's time.
find "$DESTDIR" -name __pycache__ -type d -prune -exec rm -r {} +
{{ python.interpreter | sh }} -B - "$site" "$PREFIX/lib/python" <<'COMPILE'
import compileall, os, sys
# A file that does not compile, such as a template, is never imported either.
if sys.version_info >= (3, 7) and os.path.isdir(sys.argv[1]):
    compileall.compile_dir(sys.argv[1], maxlevels=100, ddir=sys.argv[2], quiet=1)
COMPILE
