# PyPI's ROS wheels lack tf2_msgs, so the tests generate the one message that the node uses.
cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)
foreach(package ament_cmake rosidl_default_generators geometry_msgs)
  find_package(${package} REQUIRED)
endforeach()
file(GLOB messages RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} msg/*.msg)
rosidl_generate_interfaces(tf2_msgs ${messages} DEPENDENCIES geometry_msgs)
ament_package()
