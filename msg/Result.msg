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
# There would have been a grasp, but the cloud is older than max_cloud_age.
uint8 STALE=20
uint8 NO_CLOUD=21
uint8 BAD_CLOUD=22
uint8 BAD_COMMAND=23
uint8 NO_MODEL=24
# Too many commands are waiting.
uint8 BUSY=25
uint8 CANCELLED=26

# The stamp and frame of the cloud that was used; empty if none was.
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
