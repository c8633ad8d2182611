# From franka_description's franka_hand.xacro. On an FR3, copy this and rename the links.
max_opening: 0.08
finger_width: 0.018
finger_thickness: 0.015
knuckle_thickness: 0.026
tip_length: 0.0093
finger_length: 0.0375
palm_size: [0.064, 0.206, 0.066]
wrist_link: panda_hand
tcp_xyz: [0, 0, 0.1034]
joints: [panda_finger_joint1, panda_finger_joint2]
joint_range: [0, 0.04]
