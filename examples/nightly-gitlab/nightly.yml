# A nightly release. Use this as a workspace's .gitlab-ci.yml; README.md beside it lists what to set.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

include:
  - local: workers.yml

stages: [plan, build, publish]

plan:
  stage: plan
  # This environment's credentials may only read the cache.
  environment: { name: plan, action: prepare }
  script:
    - rockpkg plan --channel nightly --release next --save ./plan.json --ci gitlab >tasks.yml
  artifacts:
    paths: [tasks.yml, plan.json]

tasks:
  stage: build
  variables:
    # The child pipeline fetches plan.json from the job `plan` of this one.
    PARENT_PIPELINE_ID: $CI_PIPELINE_ID
  trigger:
    strategy: depend
    include:
      - local: workers.yml
      - artifact: tasks.yml
        job: plan

publish:
  stage: publish
  tags: [signing]
  # Only this environment has the signing key and the repository's credentials.
  environment: release
  resource_group: nightly
  dependencies: [plan]
  script:
    - rockpkg build --plan ./plan.json
    - rockpkg verify --channel nightly
    - rockpkg repo prune --channel nightly --keep 14
