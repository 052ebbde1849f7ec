# One object in the map. The stamp is of its last sighting, and the frame is that of its position.
std_msgs/Header header
uint64 id
string name
float32 confidence
uint32 sightings
bool is_sure

# These are set only if it was seen with depth and pose. The lengths are sorted, the longest first.
bool has_position
geometry_msgs/Point position
geometry_msgs/Vector3 size

# A small close-up. It is empty unless pictures were asked for.
sensor_msgs/CompressedImage picture
