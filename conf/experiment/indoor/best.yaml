# @package _global_
# Wifi neighbours and corrected dead reckoning give a first guess; inference over each whole path does the rest.
defaults:
  - /competition: indoor

leak: true # whether a path may use the training paths recorded just before and after it

members:
  floor: {_target_: floor_vote, task: scans, partition: site}
  neighbours: {_target_: wifi_neighbours, task: scans, partition: site}
  dead_reckoning: {_target_: dead_reckoning, task: legs} # only a baseline
  displacement: {_target_: corrected_reckoning, task: legs}

postprocess:
  wifi: {_target_: scans_to_waypoints, inputs: [neighbours, floor]}
  floor_leak: {_target_: floor_leak, enabled: "${leak}"}
  smoothed: {_target_: cost_minimisation, inputs: [floor_leak, displacement]}
  inferred: {_target_: path_inference, inputs: [smoothed, displacement], leak: "${leak}"}

cv:
  refit: true
