<package format="3">
  <name>tf2_msgs</name>
  <version>0.1.0</version>
  <description>The fields of tf2_msgs that robot-tral's tests need.</description>
  <maintainer email="nobody@example.com">robot-tral</maintainer>
  <license>MIT</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
