# Added by rockpkg: the prefix is where this file was unpacked.
rockpkg_top=$(readlink -f -- "${BASH_SOURCE:-$0}" 2>/dev/null) || :
rockpkg_top=${rockpkg_top%{{ "/*" * depth }}}
{% if fallback %}
{# dash does not tell a sourced file its name. #}
[ -e "$rockpkg_top"/{{ file | sh }} ] || rockpkg_top=${rockpkg_prefix:-{{ fallback | sh }}}
{% else %}
[ -e "$rockpkg_top"/{{ file | sh }} ] || rockpkg_top=${rockpkg_prefix:-$rockpkg_top}
{% endif %}
rockpkg_prefix=$rockpkg_top
