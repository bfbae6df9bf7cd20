defaults:
  - _self_
  - experiment: null
  - debug: null
  - override hydra/job_logging: disabled

competition: ???
metric: null # the competition's own, if it has one

data:
  dir: ???
  cache: null # $MEDALKIT_CACHE, or the user's cache folder

members: {}
postprocess: {}
planner: null # fills in the rest from the data; see docs/auto.md
stream: null # for tests that ask one row at a time; see docs/sequences.md

cv:
  kind: auto # or stratified, grouped, stratified_grouped, time, column
  folds: 5
  seed: 0 # apart from `seed`, so that runs with different seeds share their folds
  column: null
  only: null # one fold's number, for a quick try
  refit: false

seed: 0
seeds: 1 # how many seeds to average, counting up from `seed`

hardware:
  device: auto
  precision: auto

run:
  dir: runs/${hydra:runtime.choices.experiment}

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${run.dir}
