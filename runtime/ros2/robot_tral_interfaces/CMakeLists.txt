cmake_minimum_required(VERSION 3.16)
project(robot_tral_interfaces)

foreach(package ament_cmake rosidl_default_generators geometry_msgs sensor_msgs std_msgs)
  find_package(${package} REQUIRED)
endforeach()

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/FoundObject.msg
  msg/RememberedObject.msg
  srv/Find.srv
  srv/Where.srv
  action/Teach.action
  DEPENDENCIES geometry_msgs sensor_msgs std_msgs
)
install(DIRECTORY launch DESTINATION share/${PROJECT_NAME})
ament_export_dependencies(rosidl_default_runtime)
ament_package()
