{# A recipe's script is one quoted word for a shell of its own, so nothing in it can end or change the caller. #}
{% set mark = ("/var/lib/" ~ package ~ ".installing") | sh %}
{# `give-way` is an action of our own, which a transitional deb calls the old package's scripts with. dpkg deletes
   the old postrm before the old files, so a copy of that waits for the next postinst. #}
{% set copy = ("/var/lib/" ~ package ~ ".leaving") | sh %}
{% set is_marked = "after-install" in scripts or "after-upgrade" in scripts %}
{% set is_final = script in ["postinst", "%posttrans"] and is_marked %}
{% set is_before_remove = script in ["prerm", "%preun"] and "before-remove" in scripts %}
{% set is_after_remove = script in ["postrm", "%postun"] and "after-remove" in scripts %}
{% set is_removal = '[ "$1" -eq 0 ]' if script[0] == "%" else '[ "$1" = remove ] || [ "$1" = give-way ]' %}
{% if is_final or is_before_remove or is_after_remove %}
run_script() (
    cd /
{% if script[0] == "%" %}
    PREFIX=${RPM_INSTALL_PREFIX0:-}
    [ -n "$PREFIX" ] || PREFIX={{ prefix | sh }}
{% else %}
    PREFIX={{ prefix | sh }}
{% endif %}
    export PREFIX
    /bin/sh -e -c -- "$2" "$1" </dev/null || {
        echo {{ package | sh }}": its $1 script failed" >&2
        exit 1
    }
)
{% endif %}
{% if script in ["preinst", "%post"] and is_marked %}
# The last script's arguments do not tell an install from an upgrade, so a file does.
if {{ '[ "$1" = install ]' if script == "preinst" else '[ "$1" -eq 1 ]' }}; then
    : >{{ mark }}
fi
{% elif is_final %}
{% if script == "postinst" %}
[ "$1" = configure ] || exit 0
{% endif %}
if [ -e {{ mark }} ]{{ ' || [ -z "$2" ]' if script == "postinst" else "" }}; then
{% if "after-install" in scripts %}
    run_script after-install {{ scripts["after-install"] | sh }}
{% endif %}
    rm -f {{ mark }}
{% if "after-upgrade" in scripts %}
else
    run_script after-upgrade {{ scripts["after-upgrade"] | sh }}
{% endif %}
fi
{% elif script in ["prerm", "%preun"] %}
{% if is_before_remove %}
if {{ is_removal }}; then
    run_script before-remove {{ scripts["before-remove"] | sh }}
fi
{% endif %}
{% if script == "prerm" and "after-remove" in scripts %}
[ "$1" != give-way ] || cp -- "${0%prerm}postrm" {{ copy }}
{% endif %}
{% elif script in ["postrm", "%postun"] %}
{% if is_marked %}
if {{ is_removal }}{{ ' || [ "$1" = abort-install ]' if script == "postrm" else "" }}; then
    rm -f {{ mark }}
fi
{% endif %}
{% if is_after_remove %}
# The files are gone, so a failure cannot keep the package.
if {{ is_removal }}; then
{% if script == "postrm" %}
    rm -f {{ copy }}
{% endif %}
    run_script after-remove {{ scripts["after-remove"] | sh }} || :
fi
{% endif %}
{% endif %}
