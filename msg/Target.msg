# The model's class for the object.
string name
float32 confidence
# Points of the input cloud, as row * width + column, plus its Source.first_index.
# The part lies within the object.
uint32[] object_indices
uint32[] part_indices
# An upright box around what the camera saw of the object.
geometry_msgs/Pose box_pose
geometry_msgs/Vector3 box_size
# The same for the part. Its size is zero if the command names no part.
geometry_msgs/Pose part_box_pose
geometry_msgs/Vector3 part_box_size
