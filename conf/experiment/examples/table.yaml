# @package _global_
# LightGBM on any table. Set competition.target, competition.id and metric.
defaults:
  - /competition: tables
  - /member@members.trees: lightgbm

members:
  trees: {rounds: 2000, patience: 50}
