# @package _global_
# One depth of the 2nd place's network, for each case of missing sensors.
defaults:
  - /member/cmi@members.simple_all: second_place_tof
  - /member/cmi@members.simple_no_rot: second_place_tof
  - /member/cmi@members.simple_imu: second_place
  - /member/cmi@members.simple_acc: second_place

members:
  simple_all: {needs: [rot, tof], encoders: {imu: '${size.simple.imu}', tof: '${size.simple.tof}'}}
  simple_no_rot: {needs: [tof], encoders: {imu: '${size.simple.acc}', tof: '${size.simple.tof}'}}
  simple_imu: {needs: [rot], encoders: {imu: '${size.simple.imu}'}}
  simple_acc: {encoders: {imu: '${size.simple.acc}'}}

postprocess:
  simple: {_target_: route, inputs: [simple_all, simple_no_rot, simple_imu, simple_acc]}
