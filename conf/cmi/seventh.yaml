# @package _global_
defaults:
  - /member/cmi@members.image_imu: seventh_place
  - /member/cmi@members.image_all: seventh_place

members:
  image_imu: {encoders: {imu: '${size.seventh.imu}'}}
  image_all: {encoders: {all: '${size.seventh.all}'}}

postprocess:
  gestures: {_target_: blend, inputs: [image_imu, image_all], weights: [1, 1]}
  nine_classes: {_target_: blend, inputs: [image_imu.scored, image_all.scored], weights: [1, 1]}
  orientations: {_target_: blend, inputs: [image_imu.orientation, image_all.orientation], weights: [1, 1]}
  seventh: {_target_: relabel, inputs: [gestures, nine_classes], target: gesture}
  seventh_102: {_target_: relabel, inputs: [seventh, orientations], target: composite}
