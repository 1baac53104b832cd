#!/bin/sh
# Stands in the search path for the compiler of the same name.
links={{ folder | sh }}/bin
PATH=:$PATH:
while [ "${PATH#*:"$links":}" != "$PATH" ]; do PATH=${PATH%%:"$links":*}:${PATH#*:"$links":}; done
PATH=${PATH#:}
PATH=${PATH%:}
exec {{ folder | sh }}/launch "${0##*/}" "$@"
