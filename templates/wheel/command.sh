#!/bin/sh
# Stands in for a console script, which cannot have this name.
rockpkg_command=$(command -p readlink -f -- "$0")
exec "${rockpkg_command%/*}"/{{ entry_point | sh }} {{ name | sh }} "$@"
