{% if step == "add" %}
curl -fLO {{ url }}/{{ file | sh }}
echo {{ (sha256 ~ "  " ~ file) | sh }} | sha256sum -c
{% elif step == "install" %}
mkdir -p {{ folder | sh }}
tar -xf {{ file | sh }} -C {{ folder | sh }}
{# A product without modulefiles has no script either. #}
test ! -e {{ (folder ~ "/env.sh") | sh }} || . {{ (folder ~ "/env.sh") | sh }}
{% elif step == "remove" %}
rm -r {{ folder | sh }} {{ file | sh }}
{% endif %}
