# PyPI's ROS wheels lack vision_msgs, so the tests generate the few messages that the node uses.
cmake_minimum_required(VERSION 3.20)
project(vision_msgs)
foreach(package ament_cmake rosidl_default_generators std_msgs geometry_msgs)
  find_package(${package} REQUIRED)
endforeach()
file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(vision_msgs ${messages} DEPENDENCIES std_msgs geometry_msgs)
ament_package()
