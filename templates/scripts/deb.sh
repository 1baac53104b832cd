#!/bin/sh
set -e
{% if first %}
{{ first }}
{% endif %}
{% if links %}
# dpkg never puts a link in a folder's place, nor a folder in a link's.
link() {
{% if script == "prerm" %}
    if [ "$1" = upgrade ] && [ -L "$2" ]; then rm "$2"; fi
{% else %}
    if [ -L "$2" ]; then
        :
    elif [ -d "$2" ]; then
        rmdir "$2" 2>/dev/null && ln -s -- "$3" "$2" ||
            printf '%s\n' "warning: $2 is meant to be a link to $3, but is a folder that is not empty" >&2
    elif [ "$1" = abort-upgrade ] && [ ! -e "$2" ]; then
        ln -s -- "$3" "$2"
    fi
{% endif %}
}
{% for path, target in links %}
link "$1" {{ path | sh }} {{ target | sh }}
{% endfor %}
{% endif %}
{% if body and last %}
case $1 in {{ actions | join(" | ") }})
prefix={{ prefix | sh }}
{{ body }}
esac
{% elif body %}
case $1 in
    {{ actions | join(" | ") }}) ;;
    *) exit 0 ;;
esac
prefix={{ prefix | sh }}
{{ body }}
{% endif %}
{% if last %}
{{ last }}
{% endif %}
