#!/bin/sh
set -e
case $1 in
    {{ actions | join(" | ") }}) ;;
    *) exit 0 ;;
esac
prefix={{ prefix | sh }}
{{ body }}
