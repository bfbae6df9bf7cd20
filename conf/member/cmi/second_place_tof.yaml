defaults:
  - second_place

augment:
  - {_target_: last_steps, steps: 200}
  - {_target_: drop_channels, view: tof, probability: 0.1}
  - {_target_: sequence_mixup, alpha: 0.5, phases: phase}
