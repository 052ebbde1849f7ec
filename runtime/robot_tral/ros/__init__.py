"""The ROS 2 node. Only this package and `sources.ros` import rclpy."""
