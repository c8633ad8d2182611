# Pads and linkage from MuJoCo Menagerie's robotiq_2f85; names from ROS-Industrial's description.
# The palm's box takes in the open linkage, and the coupling behind it.
max_opening: 0.085
finger_width: 0.022
finger_thickness: 0.012
knuckle_thickness: 0.032
tip_length: 0.015
finger_length: 0.036
palm_size: [0.075, 0.15, 0.11]
closing_advance: 0.0135
wrist_link: robotiq_arg2f_base_link
tcp_xyz: [0, 0, 0.1344]
joints: [finger_joint]
joint_range: [0.8, 0]
