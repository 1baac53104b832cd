#!/bin/sh
# Runs a compiler through ccache. A compiler that another one starts, or that this build has made, runs as it is.
store={{ store | sh }} here={{ folder | sh }}
[ -z "${ROCKPKG_LAUNCHED-}" ] && [ -d "$store" ] || exec "$@"
export ROCKPKG_LAUNCHED=1
case $1 in {{ work | sh }}/build/* | {{ work | sh }}/src/* | [!/]*/*) exec "$@" ;; esac
# CMake tries its compilers in folders with random names.
case $PWD in */CMakeFiles/CMakeScratch/* | */CMakeFiles/CMakeTmp*) exec "$@" ;; esac
case " $* " in *" -c "*) ;; *) exec "$@" ;; esac

unset CCACHE_DISABLE
export CCACHE_DIR="$store" CCACHE_CONFIGPATH=/dev/null CCACHE_TEMPDIR="$here/tmp" CCACHE_STATSLOG="$here/stats"
export CCACHE_COMPILERCHECK=content CCACHE_NOINODECACHE=1 CCACHE_PREFIX_CPP="$here/preprocess"
{% if recompiles %}
export CCACHE_RECACHE=1
{% endif %}
# ccache leaves some flags out of its key, though clang names GPU symbols after all of them.
command=$(printf '%s\n' {{ toolchain | sh }} "$PWD" "${HIPCC_COMPILE_FLAGS_APPEND-}" "${HCC_AMDGPU_TARGET-}" "$@" |
    {{ ccache | map("sh") | join(" ") }} --hash-file -) || exec "$@"
export CCACHE_NAMESPACE="$command"
# A new header may hide one that was included before. This variable is in the key by which ccache skips the
# preprocessor, and in no other, so with other file names the preprocessor decides.
export OBJC_INCLUDE_PATH="${OBJC_INCLUDE_PATH:+$OBJC_INCLUDE_PATH:}$here/{{ file_names }}"
{% if flock %}
# Of the workers that run one command at the same time, the first compiles and the others take its result.
if command exec 9>>"$store/locks/${command%"${command#???}"}"; then
    {{ flock | map("sh") | join(" ") }} -w 1800 9
fi 2>/dev/null
{% endif %}
exec {{ ccache | map("sh") | join(" ") }} "$@"
