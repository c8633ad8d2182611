# The origin lies between the fingertips. +z approaches, and y closes.
geometry_msgs/Pose pose
# The opening to approach with, in metres.
float32 width
# From 0 to 1. A ranking, not a probability.
float32 score
# The straight path from here to `pose` is clear.
geometry_msgs/Pose pre_grasp
# The same two poses, for the gripper's wrist link.
geometry_msgs/Pose wrist
geometry_msgs/Pose pre_grasp_wrist
# The unit direction that opens a drawer or a door. Zero for a thing to lift.
geometry_msgs/Vector3 pull
