#!/bin/bash -p
# Stands in for a link, which a wheel cannot hold.
rockpkg_link=$0
[[ $0 == */* ]] || rockpkg_link=./$0
[[ ! -L $0 ]] || rockpkg_link=$(command -p readlink -f -- "$0")
{% if shell %}
# The script reads both its name and its folder from $0.
exec {{ shell | map("sh") | join(" ") }} -c 'rockpkg_script=$1; shift; . "$rockpkg_script"' \
    "${rockpkg_link%/*}"/{{ renamed | sh }} "${rockpkg_link%/*}"/{{ to | sh }} "$@"
{% else %}
exec -a "$0" "${rockpkg_link%/*}"/{{ to | sh }} "$@"
{% endif %}
