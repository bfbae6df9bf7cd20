# @package _global_
# One depth of the 2nd place's network, for each case of missing sensors.
defaults:
  - /member/cmi@members.base_all: second_place_tof
  - /member/cmi@members.base_no_rot: second_place_tof
  - /member/cmi@members.base_imu: second_place
  - /member/cmi@members.base_acc: second_place

members:
  base_all: {needs: [rot, tof], encoders: {imu: '${size.base.imu}', tof: '${size.base.tof}'}}
  base_no_rot: {needs: [tof], encoders: {imu: '${size.base.acc}', tof: '${size.base.tof}'}}
  base_imu: {needs: [rot], encoders: {imu: '${size.base.imu}'}}
  base_acc: {encoders: {imu: '${size.base.acc}'}}

postprocess:
  base: {_target_: route, inputs: [base_all, base_no_rot, base_imu, base_acc]}
