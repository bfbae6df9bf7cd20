# @package _global_
# One depth of the 2nd place's network, for each case of missing sensors.
defaults:
  - /member/cmi@members.deep_all: second_place_tof
  - /member/cmi@members.deep_no_rot: second_place_tof
  - /member/cmi@members.deep_imu: second_place
  - /member/cmi@members.deep_acc: second_place

members:
  deep_all: {needs: [rot, tof], encoders: {imu: '${size.deep.imu}', tof: '${size.deep.tof}'}}
  deep_no_rot: {needs: [tof], encoders: {imu: '${size.deep.acc}', tof: '${size.deep.tof}'}}
  deep_imu: {needs: [rot], encoders: {imu: '${size.deep.imu}'}}
  deep_acc: {encoders: {imu: '${size.deep.acc}'}}

postprocess:
  deep: {_target_: route, inputs: [deep_all, deep_no_rot, deep_imu, deep_acc]}
