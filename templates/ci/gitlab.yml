# Written by `rockpkg plan --ci gitlab`. Give the jobs their image and tags under `default:` in a file of your own.
stages:
{% for wave in waves %}
  - wave-{{ loop.index }}
{% else %}
  - wave-1
{% endfor %}
{% if tests %}
  - test
{% elif not waves %}

# GitLab fails a pipeline that has no job.
nothing-to-build:
  stage: wave-1
  script:
    - echo "Every task is cached."
{% endif %}
{% for wave in waves %}
{% set stage = loop.index %}
{% for task in wave %}

{{ task.id | tojson }}:
  stage: wave-{{ stage }}
{# Past GitLab's limit, the order of the stages does the same. #}
{% if task.needs | length <= 50 %}
  needs: {{ task.needs | tojson }}
{% endif %}
  script:
    - {{ ("rockpkg task " ~ (task.id | sh) ~ " --plan " ~ (plan | sh)) | tojson }}
  retry:
    max: 2
    when: [runner_system_failure]
{% endfor %}
{% endfor %}
{% for job in tests %}

{{ ("test " ~ job.target ~ "@" ~ job.root) | tojson }}:
  stage: test
  script:
    - {{ ("rockpkg task " ~ (job.tasks | sh) ~ " --plan " ~ (plan | sh)) | tojson }}
  retry:
    max: 2
    when: [runner_system_failure]
{% endfor %}
