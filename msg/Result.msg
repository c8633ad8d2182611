# Every command gets exactly one result. Only OK comes with grasps.

# The default, so that an unfilled message never reads as a success.
uint8 FAILED=0
uint8 OK=1
# The command was answered, and does not ask to take hold of anything.
uint8 NOT_ASKED=2
# The thing or its part is not in view, or is unknown to the model.
uint8 NOT_FOUND=3
# Several things fit. They are the targets.
uint8 AMBIGUOUS=4
# The target is the model's best guess, but too doubtful to move a robot on.
uint8 UNSURE=5
# The cloud is too coarse to show that the fingers are clear.
uint8 TOO_SPARSE=6
# Nothing that fits the gripper is free of collisions.
uint8 NO_GRASP=7
# There would have been a grasp, but the cloud is older than max_cloud_age or max_map_age.
uint8 STALE=20
uint8 NO_CLOUD=21
uint8 BAD_CLOUD=22
uint8 BAD_COMMAND=23
uint8 NO_MODEL=24
# Too many commands are waiting.
uint8 BUSY=25
uint8 CANCELLED=26
# There would have been a grasp, but the cloud's stamp is from another clock than the node's.
uint8 CLOCK_SKEW=27
# TF cannot place the cloud, the viewpoint or a body box in fixed_frame.
uint8 NO_TRANSFORM=28
# The node's lifecycle state is not active.
uint8 INACTIVE=29
uint8 OUT_OF_MEMORY=30

# The stamp of the newest cloud that was used, and its frame or fixed_frame. Empty if none was.
std_msgs/Header header
# Counts up from 1 in the order in which the node received its commands.
uint64 id
string command
uint8 status
# The answer in plain words, or the cause of a failure and its fix.
string text
Target[] targets
# Best first.
Grasp[] grasps
# The unit direction against gravity, along which to lift.
geometry_msgs/Vector3 up
Source[] sources
# From receiving the command to this result.
builtin_interfaces/Duration elapsed
