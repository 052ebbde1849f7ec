"""What the robot asks, and what a person may answer."""
