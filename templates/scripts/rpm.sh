set -e
{% if first %}
{{ first }}
{% endif %}
{% if body %}
{% if only_on_removal %}
[ "$1" -eq 0 ] || exit 0
{% endif %}
prefix=${RPM_INSTALL_PREFIX0:-}
[ -n "$prefix" ] || prefix={{ prefix | sh }}
{{ body }}
{% endif %}
{% if last %}
{{ last }}
{% endif %}
