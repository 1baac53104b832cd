# Written by `rockpkg plan --ci gitlab`. Give the jobs their image and tags under `default:` in a file of your own.
{% set relay = ["plan"] if is_file and (waves or tests) else [] %}
stages:
{% if relay %}
  - plan
{% endif %}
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
{% if relay %}

# Hands the parent's artifact on. A job that fetched it itself would no longer wait for the stages before it.
plan:
  stage: plan
  needs:
    - pipeline: $PARENT_PIPELINE_ID
      job: plan
  script:
    - {{ ("test -f " ~ (plan | sh)) | tojson }}
  artifacts:
    paths: {{ [plan] | tojson }}
{% endif %}
{% for wave in waves %}
{% set stage = loop.index %}
{% for task in wave %}

{{ task.id | tojson }}:
  stage: wave-{{ stage }}
{# Past GitLab's limit, the order of the stages does the same. #}
{% set needs = (relay + task.needs) | list %}
{% if needs | length <= 50 %}
  needs: {{ needs | tojson }}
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
