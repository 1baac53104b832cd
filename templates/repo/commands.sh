{% if step == "add" %}
sudo curl -fsSL {{ source | sh }} -o {{ destination }}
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
