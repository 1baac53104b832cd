{% if step == "add" %}
(
  file=$(mktemp) && trap 'rm "$file"' EXIT &&
  curl -fsSL -o "$file" {{ source | sh }} &&
  {# A proxy's sign-in page comes with the status 200. #}
  grep -q '^baseurl=' "$file" &&
  {% if is_copy %}
  sed -i 's|^baseurl=.*/{{ subrepo }}/|baseurl={{ base_url }}/{{ subrepo }}/|' "$file" &&
  sed -i 's|^gpgkey=.*|gpgkey={{ base_url }}/key.asc|' "$file" &&
  {% endif %}
  sudo rpm --import {{ (base_url ~ "/key.asc") | sh }} &&
  {% if release %}
  {# The others go below the default, 99. Above it, this one would hide the distro's packages too. #}
  sudo find {{ folder }} -regex '.*/{{ any_id }}.repo' \
    -exec sed -i '/^priority=100$/d; /^\[/a priority=100' {} + &&
  {% endif %}
  sudo install -m 644 "$file" {{ folder }}/{{ file }}
)
{% elif step == "install" and not release %}
sudo {{ manager }} install {{ packages }}
{% elif step == "install" and manager == "dnf" %}
{# `install` keeps a higher version, and `distro-sync` fails if it has nothing to look at. #}
if [ -n "$(rpm -qa '{{ release.product }}*' 'version={{ release.series }}.*')" ]; then
  sudo dnf distro-sync --enablerepo={{ id }} '{{ release.product }}*-{{ release.series }}.*'
fi &&
{# Naming the repository is an error if it was not added. #}
sudo dnf install --enablerepo={{ id }} {{ packages }}
{% elif step == "install" %}
sudo zypper install --from {{ id }} --oldpackage --allow-downgrade {{ packages }}
{% elif step == "remove" %}
sudo {{ manager }} remove{{ " --clean-deps" if manager == "zypper" else "" }} {{ packages }}
{% elif step == "forget" %}
sudo rm -f {{ folder }}/{{ file }}
{% endif %}
