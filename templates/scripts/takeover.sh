{% if is_before and alternatives %}
# Earlier packages had alternatives at paths of this one, and would take its files away with their links.
for name in {{ alternatives | map("sh") | join(" ") }}; do
    gone=
    while chosen=$(readlink "/etc/alternatives/$name") && [ "$chosen" != "$gone" ]; do
        update-alternatives --remove "$name" "$chosen" >/dev/null 2>&1 || break
        gone=$chosen
    done
done
{% endif %}
{% if config %}
# zypper first upgrades the package that had these, and rpm then sets the user's edits aside.
for file in{% for path in config %} {{ "" if path[0] == "/" else '"$prefix"/' }}{{ path | sh }}{% endfor %}; do
{% if is_before %}
    if [ ! -e "$file" ] && [ -f "$file.rpmsave" ]; then
        mv -f "$file.rpmsave" "$file.rpmmoved"
    fi
{% else %}
    if [ -f "$file.rpmmoved" ]; then
        [ ! -e "$file" ] || mv -f "$file" "$file.rpmnew"
        mv -f "$file.rpmmoved" "$file"
    fi
{% endif %}
done
{% endif %}
