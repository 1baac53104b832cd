{# The environment is named, so that nothing goes elsewhere if it was not made or is not active. #}
{% macro pip(command) %}{{ "uv pip " ~ command ~ " --python .venv" if is_uv else ".venv/bin/python -m pip " ~ command }}{% endmacro %}
{% if step == "add" %}
{% if is_uv %}
uv venv --allow-existing .venv &&
{% else %}
{# On Debian and Ubuntu, only root can install ensurepip. The system's pip then serves. #}
python3 -m venv .venv $(python3 -c 'import ensurepip' 2>/dev/null || echo --without-pip --system-site-packages) &&
{% endif %}
. .venv/bin/activate
{% elif step == "install" %}
{% set source = "--no-index --find-links" if wheels.list else "--index-url" %}
{{ pip("install") }}{{ " --pre" if wheels.is_prerelease else "" }} {{ source }} {{ (wheels.index_url ~ "/" ~ (wheels.list or "")) | sh }}@TRUST@ \
  {{ wheels.wanted }} \
  {# All wheels share one prefix, so those that are there must move to this version too. #}
  $({{ pip("show") }} {{ wheels.top | sh }} 2>/dev/null | sed -n 's/,//g; s/^Required-by://p')
{% elif step == "remove" %}
{{ pip("uninstall") }} {{ wheels.all_names }}
{% endif %}
