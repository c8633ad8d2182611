# The model's class for the object.
string name
float32 confidence
# Points of the input cloud, as row * width + column. The part lies within the object.
uint32[] object_indices
uint32[] part_indices
# An upright box around what the camera saw of the object.
geometry_msgs/Pose box_pose
geometry_msgs/Vector3 box_size
