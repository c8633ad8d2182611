# A cloud topic, and whether it took part in a result.

# Empty for a goal's own cloud.
string topic
# The header of its newest cloud.
std_msgs/Header header
# Its points are numbered from first_index. Both are zero if it was left out.
uint32 first_index
uint32 point_count
# Why it was left out. Empty if it took part.
string fault
