#!/bin/sh
# ccache's key has all that this prints. Debug information depends on comments and spaces too, which the
# preprocessor drops, so the digest of every file that it has read is added.
list={{ folder | sh }}/tmp/$$.d
"$@" -MD -MF "$list" -MT read || exit
# Without -r, this joins the continued lines.
read files <"$list"
set -f
cat ${files#read:} | {{ ccache | map("sh") | join(" ") }} --hash-file - >&2
