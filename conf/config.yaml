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

pseudo_labels: # a second stage; see docs/experiments.md
  members: []
  teachers: null # by default each member teaches itself
  confidence: 0.9
  weight: 1.0

cv:
  kind: auto # or stratified, grouped, stratified_grouped, time, column
  folds: 5
  seed: 0 # apart from `seed`, so that runs with different seeds share their folds
  column: null
  only: null # one fold's number, for a quick try
  refit: false
  choosing_folds: 0 # the first folds, if choices were made by their scores; they are then in no score

seed: 0
seeds: 1 # how many seeds to average, counting up from `seed`

hardware:
  device: auto
  precision: auto
  devices: 1 # above 1, each network trains with DDP
  compile: false
  cuda_graphs: false

jobs: # see docs/scaling.md
  backend: local # or ray
  workers: 1 # jobs at a time on this machine; auto is one per GPU, or one per core
  threads: null # per job, in a worker or on Ray
  address: null # of a Ray cluster; by default $RAY_ADDRESS, or a cluster of this machine alone
  hours: null # stop training after this long; the same command resumes

tracker: csv # or tensorboard, mlflow, wandb; see docs/experiments.md
validate_every: 0 # epochs between validation scores on the learning curves, or 0 for none

run:
  dir: runs/${hydra:runtime.choices.experiment} # with the data folder's name added, if that holds a run on other data

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${run.dir}
