{% if step == "add" %}
python3 -m venv .venv
. .venv/bin/activate
{% elif step == "install" %}
pip install{{ " --pre" if is_prerelease else "" }} --index-url {{ url }}/@TRUST@ {{ wanted | map("sh") | join(" ") }}
{% elif step == "remove" %}
pip uninstall {{ names | map("sh") | join(" ") }}
{% endif %}
