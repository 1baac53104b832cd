{% if step == "add" and folder %}
rockpkg serve --out {{ folder | sh }} &
server=$!
curl -fs --retry 5 --retry-connrefused http://{{ prefix }}/v2/ >/dev/null
{% elif step == "forget" %}
{% if tool == "podman" %}
rm -f {{ policy }}
{% endif %}
{% if folder %}
kill $server
{% endif %}
{% elif tool == "apptainer" %}
{% if step == "install" %}
apptainer pull --force{{ " --no-https" if is_plain_http else "" }} {{ sif | sh }} {{ ("docker://" ~ name) | sh }}
{% elif step == "run" %}
apptainer run --rocm {{ sif | sh }}
{% elif step == "remove" %}
rm {{ sif | sh }}
{% endif %}
{% elif step == "check" and tool == "podman" %}
(
  key=$(curl -fsSL {{ (base_url ~ "/key.asc") | sh }}) &&
  {# A proxy's sign-in page comes with the status 200. #}
  echo "$key" | grep -q 'BEGIN PGP PUBLIC KEY' &&
  printf '{"default": [{"type": "signedBy", "keyType": "GPGKeys", "keyData": "%s",
    "signedIdentity": {"type": "remapIdentity", "prefix": "%s", "signedPrefix": "%s"}}]}\n' \
    "$(echo "$key" | base64 -w0)" {{ prefix | sh }} {{ signed_prefix | sh }} >{{ policy }}
)
{% elif step == "install" and tool == "podman" %}
podman pull --signature-policy {{ policy }}{{ " --tls-verify=false" if is_plain_http else "" }} {{ name | sh }}
{% elif step == "install" %}
docker pull {{ name | sh }}
{% elif step == "run" %}
{# Without root, podman reaches the devices only through the user's own groups. A pull here would check no signature. #}
{{ tool }} run --rm -it --device /dev/kfd --device /dev/dri{{ " --group-add keep-groups --pull never" if tool == "podman" else "" }} \
  {{ "-e ROCKPKG_GFX " if is_multiarch else "" }}{{ name | sh }}
{% elif step == "remove" %}
{{ tool }} rmi {{ name | sh }}
{% endif %}
