{# See `give-way` in recipe.sh. #}
{% if is_before %}
# dpkg takes this for an upgrade, but to the old package's recipe it is a removal.
if [ "$1" = upgrade ] && old=$(dpkg-query --control-path {{ package | sh }} prerm) && grep -qs give-way "$old"; then
    "$old" give-way
fi
{% else %}
for name in {{ names | map("sh") | join(" ") }}; do
    [ ! -e "/var/lib/$name.leaving" ] || sh "/var/lib/$name.leaving" give-way
done
{% endif %}
