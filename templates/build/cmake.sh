cd {{ source | sh }}
build={{ work | sh }}/build
# In a folder that another target was built in, nothing that CMake worked out for that one may stay.
rm -f "$build/CMakeCache.txt"
if command -v ninja >/dev/null; then export CMAKE_GENERATOR="${CMAKE_GENERATOR:-Ninja}"; fi
cmake -S . -B "$build" --no-warn-unused-cli \
    -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_PREFIX="$PREFIX" \
    -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_INSTALL_RPATH='$ORIGIN;$ORIGIN/../lib' \
    -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON \
{% for name, value in options | items %}
    {{ ("-D" ~ name ~ "=" ~ value) | sh }} \
{% endfor %}

cmake --build "$build" --parallel "$JOBS"
cmake --install "$build"
{{ run }}
