# The origin lies between the fingertips. +z approaches, and y closes.
geometry_msgs/Pose pose
# The opening to approach with, in metres.
float32 width
# From 0 to 1. A ranking, not a probability.
float32 score
