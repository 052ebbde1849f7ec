"""What the robot keeps: the answers, which are the truth, and a cache of what follows from them."""
