{% if step == "add" %}
{% if is_copy %}
curl -fsSL {{ source | sh }} |
{% if manager == "apt" %}
  sed 's|^URIs: .*|URIs: {{ base_url }}/{{ subrepo }}|' |
{% else %}
  sed 's|^baseurl=.*/{{ subrepo }}/|baseurl={{ base_url }}/{{ subrepo }}/|' |
  sed 's|^gpgkey=.*|gpgkey={{ base_url }}/key.asc|' |
{% endif %}
  sudo tee {{ destination }} >/dev/null
{% else %}
sudo curl -fsSL {{ source | sh }} -o {{ destination }}
{% endif %}
{% if manager == "apt" %}
sudo apt update
{% else %}
sudo rpm --import {{ (base_url ~ "/key.asc") | sh }}
{% endif %}
{% elif step == "install" %}
sudo {{ manager }} install {{ packages }}
{% elif step == "remove" %}
sudo {{ manager }} {{ {"apt": "autoremove", "dnf": "remove", "zypper": "remove --clean-deps"}[manager] }} {{ packages }}
{% else %}
sudo rm {{ destination }}
{% endif %}
