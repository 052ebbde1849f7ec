<!-- Starts the node. `robot-tral` must be on the PATH. The defaults are a RealSense's topics. -->
<launch>
  <arg name="image" default="/camera/camera/color/image_raw"/>
  <arg name="depth" default="/camera/camera/aligned_depth_to_color/image_raw"/>
  <arg name="camera_info" default="/camera/camera/color/camera_info"/>
  <arg name="map_frame" default="map"/>
  <arg name="remember" default="true"/>
  <arg name="use_sim_time" default="false"/>

  <node exec="robot-tral" args="ros" name="robot_tral" output="screen">
    <remap from="image" to="$(var image)"/>
    <remap from="depth" to="$(var depth)"/>
    <remap from="camera_info" to="$(var camera_info)"/>
    <param name="map_frame" value="$(var map_frame)"/>
    <param name="remember" value="$(var remember)"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
