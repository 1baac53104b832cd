{% set pins = "/etc/apt/preferences.d" %}
{% if step == "add" %}
(
  file=$(mktemp) && trap 'rm "$file"' EXIT &&
  curl -fsSL -o "$file" {{ source | sh }} &&
  {# A proxy's sign-in page comes with the status 200. #}
  grep -q '^Types: deb' "$file" &&
  {% if is_copy %}
  sed -i 's|^URIs: .*|URIs: {{ base_url }}/{{ subrepo }}|' "$file" &&
  {% endif %}
  sudo install -m 644 "$file" {{ folder }}/{{ file }} &&
  {% if release %}
  sudo find {{ pins }} -regex '.*/{{ any_id }}.pref' -delete &&
  {# A snapshot's Release file is like its channel's. From 1000 on, a rollback would make `apt-get -y upgrade` fail. #}
  {% set pin = "release o=" ~ origin ~ ",n=" ~ channel if channel else "version " ~ release.version %}
  printf '%s\n' 'Package: {{ release.product }}*' {{ ("Pin: " ~ pin) | sh }} 'Pin-Priority: 990' >"$file" &&
  sudo install -m 644 "$file" {{ pins }}/{{ id }}.pref &&
  {% endif %}
  sudo apt update
)
{% elif step == "install" %}
{% if release %}
{# Without this index, apt would install from another channel. #}
{ apt-get indextargets | grep -F /{{ file }} >/dev/null || ! echo 'Add the repository first.'; } &&
{# apt downgrades only what is named. With --mark-auto, each package keeps its mark. #}
{% set wanted = "~A^" ~ channel ~ "$~V^" ~ release.series ~ "[.]/" ~ channel if channel
    else "?version(^" ~ release.version ~ "$)=" ~ release.version %}
sudo apt install --only-upgrade --mark-auto --allow-downgrades '~i~n^{{ release.product }}{{ wanted }}' &&
{% endif %}
sudo apt install {{ packages }}
{% elif step == "remove" %}
sudo apt autoremove {{ packages }}
{% elif step == "forget" %}
sudo rm -f {{ folder }}/{{ file }} {{ pins }}/{{ id }}.pref
{% endif %}
