# Pads, linkage and names from ROS-Industrial's robotiq_2f_140_gripper_visualization.
# The palm's box takes in the open linkage, and the coupling behind it.
max_opening: 0.14
finger_width: 0.03
finger_thickness: 0.015
knuckle_thickness: 0.04
tip_length: 0.025
finger_length: 0.053
palm_size: [0.075, 0.21, 0.143]
closing_advance: 0.0237
wrist_link: robotiq_arg2f_base_link
tcp_xyz: [0, 0, 0.1845]
joints: [finger_joint]
joint_range: [0.7, 0]
