# A nightly release. Use this as a workspace's .gitlab-ci.yml; README.md beside it lists what to set.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"

include:
  - local: workers.yml

stages: [plan, build, publish]

plan:
  stage: plan
  script:
    - rockpkg plan --channel nightly --release next --save "nightly-$CI_PIPELINE_ID" --ci gitlab >tasks.yml
  artifacts:
    paths: [tasks.yml]

tasks:
  stage: build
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
  dependencies: []
  script:
    - rockpkg build --plan "nightly-$CI_PIPELINE_ID"
    - rockpkg verify --channel nightly
    - rockpkg repo prune --channel nightly --keep 14
