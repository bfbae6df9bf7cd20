# @package _global_
defaults:
  - /member/cmi@members.imu_sequence: fifth_place
  - /member/cmi@members.all_sequence: fifth_place
  - /member/cmi@members.imu_subject: fifth_place_subject
  - /member/cmi@members.all_subject: fifth_place_subject

members:
  all_sequence:
    encoders: &more {thm: '${size.fifth.thm}', tof: '${size.base.tof}'}
  all_subject:
    encoders: *more

postprocess:
  # Only scored, to show what the context adds to the same fusion of the two sensor sets.
  no_context: {_target_: blend, inputs: [all_sequence, imu_sequence], weights: [0.8, 0.2], mean: probability}
  imu_history: {_target_: ramp, inputs: [imu_subject, imu_sequence], rows: 15}
  all_history: {_target_: ramp, inputs: [all_subject, all_sequence], rows: 30}
  all_fused: {_target_: ramp, inputs: [all_history, imu_subject], rows: 1, up_to: 0.8}
  fifth: {_target_: route, inputs: [all_fused, imu_history]}
