cd {{ source | sh }}
site=$DESTDIR$PREFIX/lib/python
project=.
# A wheel arrives unpacked, and pip takes it only whole.
for about in *.dist-info/WHEEL; do
    [ -f "$about" ] || continue
    project=$TMPDIR/${about%.dist-info/WHEEL}-$(sed -n 's/^Tag: *//p' "$about" | tr -d '\r' | tail -n 1).whl
    python3 -m zipfile -c "$project" *
done
python3 -m pip install --no-index --no-deps --no-build-isolation --no-compile --no-cache-dir \
    --disable-pip-version-check --target "$site" \
{% for name, value in options | items %}
    --config-settings {{ (name ~ "=" ~ value) | sh }} \
{% endfor %}
    "$project"

# These name the build folder, and would let pip remove files that the package manager owns.
rm -f "$site"/*.dist-info/direct_url.json "$site"/*.dist-info/RECORD

# Console scripts get a launcher that finds its modules wherever the prefix is.
for script in "$site"/bin/*; do
    [ -f "$script" ] || continue
    sed -i '1s|^#!.*python.*|#!/usr/bin/env python3|' "$script"
    mkdir -p "$DESTDIR$PREFIX/bin"
    cat >"$DESTDIR$PREFIX/bin/${script##*/}" <<'LAUNCHER'
#!/bin/sh
self=$(readlink -f "$0")
site=${self%/bin/*}/lib/python
PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1 exec "$site/bin/${self##*/}" "$@"
LAUNCHER
    chmod 755 "$DESTDIR$PREFIX/bin/${script##*/}"
done
{{ run }}
