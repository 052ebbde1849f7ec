"""ROS 2 camera topics as a source of frames."""

from importlib import import_module

from robot_tral.errors import SourceError


def require_ros(*packages: str) -> None:
    for module in ("rclpy", *(f"{package}.msg" for package in ("sensor_msgs", *packages))):
        try:
            import_module(module)
        except ImportError as error:
            raise SourceError(
                f"ROS 2's {module} cannot be imported ({error}). Source /opt/ros/*/setup.bash, "
                "use the system's Python, and run: sudo apt install ros-$ROS_DISTRO-vision-msgs"
            ) from error
