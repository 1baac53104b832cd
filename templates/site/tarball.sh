{% set part = file ~ ".part" %}
{% if step == "add" %}
(
  curl -fL -o {{ part | sh }} {{ (url ~ "/" ~ file) | sh }} &&
  echo {{ (sha256 ~ "  " ~ part) | sh }} | sha256sum -c &&
  mv {{ part | sh }} {{ file | sh }}
)
{% elif step == "install" %}
{% set script = ("./" ~ folder ~ "/env.sh") | sh %}
mkdir -p {{ folder | sh }} &&
tar -xf {{ file | sh }} -C {{ folder | sh }} &&
{# A product without modulefiles has no script either. #}
if [ -e {{ script }} ]; then . {{ script }}; fi
{% elif step == "remove" %}
rm -r {{ folder | sh }} {{ file | sh }}
{% endif %}
