# Several packages may hold one build id or source file, so the paths that debuggers open are links.
umask 022
leaving={{ (package if is_leaving else "") | sh }}
for id in {{ build_ids | join(" ") }}; do
    link={{ folder }}/$id.debug
    if [ -L "$link" ]; then
        case $(readlink "$link") in
            "${id#*/}".*.debug) rm -f "$link" ;;
            *) continue ;;
        esac
    elif [ -e "$link" ]; then
        continue
    fi
    for file in "${link%.debug}".*.debug; do
        if [ -f "$file" ] && [ "$file" != "${link%.debug}.$leaving.debug" ]; then
            ln -s "${file##*/}" "$link"
            break
        fi
    done
{% if is_leaving %}
    rmdir "${link%/*}" 2>/dev/null || :
{% endif %}
done
{% if links_sources %}
rm -rf {{ named_sources | sh }}
for part in {{ sources | sh }}/gfx* {{ sources | sh }}/host; do
    if [ -d "$part" ] && [ "$part" != {{ (packed_sources if is_leaving else "") | sh }} ]; then
        mkdir -p {{ named_sources | sh }}
        cp -Rs --remove-destination "$part/." {{ named_sources | sh }}
    fi
done
{% if is_leaving %}
# In an upgrade to another prefix, rpm found the links in these folders, and left them.
empty={{ sources | sh }}
while [ "$empty" != {{ all_sources }} ] && rmdir "$empty" 2>/dev/null; do
    empty=${empty%/*}
done
{% endif %}
{% endif %}
