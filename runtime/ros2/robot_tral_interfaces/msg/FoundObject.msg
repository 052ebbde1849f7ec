# One object in an image. Pixels are those of the image as it was published.
string name
float32 confidence
sensor_msgs/RegionOfInterest box

# mono8, as large as the image, and 255 on the object. It is empty unless masks were asked for.
sensor_msgs/Image mask

# The rest is in metres in the image's optical frame, and is set only where there is depth.
bool has_position
# The centre and the axes of the smallest box around the points, and its lengths along them.
geometry_msgs/Pose pose
geometry_msgs/Vector3 size
# A sample of the object's own visible surface.
sensor_msgs/PointCloud2 points
