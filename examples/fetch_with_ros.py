"""From "where is the mug" to a grasp point. Usage: fetch_with_ros.py [NAME] [NODE]"""

import sys

import rclpy
from robot_tral_interfaces.srv import Find, Where

name = sys.argv[1] if sys.argv[1:] else "mug"
robot_tral = sys.argv[2] if sys.argv[2:] else "/robot_tral"
rclpy.init()
node = rclpy.create_node("fetch")


def placed_objects(kind, service, **fields):
    client = node.create_client(kind, f"{robot_tral}/{service}")
    if not client.wait_for_service(30):
        sys.exit(f"{robot_tral} does not answer. Start the node.")
    rclpy.spin_until_future_complete(node, call := client.call_async(kind.Request(**fields)))
    reply = call.result()
    placed = [each for each in reply.objects if each.has_position]
    return (placed[0], reply) if placed else sys.exit(reply.message or f"No {name} with a place.")


seen, _ = placed_objects(Where, "where", name=name)
at = seen.position
print(f"Drive to look at {at.x:.2f}, {at.y:.2f}, {at.z:.2f} in {seen.header.frame_id}")

# Once there, look again: the map is good to some centimetres, and the object may have moved.
found, reply = placed_objects(Find, "find", names=[name], masks=True, wait=10.0)
at, width = found.pose.position, min(found.size.x, found.size.y)
print(f"Grasp at {at.x:.2f}, {at.y:.2f}, {at.z:.2f} in {reply.header.frame_id}")
print(f"Open the gripper to over {100 * width:.0f} cm")
