{% set folder = "spack_repo/" ~ module %}
{% set url = base_url ~ "/" ~ publication ~ "/spack/" ~ folder %}
{% set spec = package ~ "@=" ~ version ~ " amdgpu_target=" ~ target %}
{% if step == "add" %}
(
  repo=$(curl -fsSL {{ (url ~ "/repo.yaml") | sh }}) &&
  package=$(curl -fsSL {{ (url ~ "/packages/" ~ module ~ "/package.py") | sh }}) &&
  {# A proxy's sign-in page comes with the status 200. #}
  printf '%s\n' "$package" | grep '^from spack' >/dev/null &&
  mkdir -p {{ folder }}/packages/{{ module }} &&
  printf '%s\n' "$repo" >{{ folder }}/repo.yaml &&
  {% if is_copy %}
  printf '%s\n' "$package" | sed -E 's#"[^"]*(/{{ publication }}/(spack|tarball)/)#"{{ base_url }}\1#' \
    >{{ folder }}/packages/{{ module }}/package.py &&
  {% else %}
  printf '%s\n' "$package" >{{ folder }}/packages/{{ module }}/package.py &&
  {% endif %}
  {# Spack refuses to add a repository twice. #}
  { spack repo list | grep -F "$PWD/{{ folder }}" || spack repo add {{ folder }}; }
)
{% elif step == "install" %}
spack install {{ spec }} &&
spack load {{ spec }}
{% elif step == "remove" %}
spack uninstall {{ spec }}
{% elif step == "forget" %}
spack repo remove {{ module }} &&
rm -r {{ folder }}
{% endif %}
