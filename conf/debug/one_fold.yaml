# @package _global_
cv:
  only: 0
  refit: false
seeds: 1
