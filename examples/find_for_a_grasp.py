"""Where is the bowl, in metres? The demo table stands in for an RGB-D camera."""

import numpy as np

from robot_tral import Depth, Robot
from robot_tral.sources.demo import demo_pictures

colour = np.asarray(next(demo_pictures()))
millimetres = np.full(colour.shape[:2], 700, np.uint16)

with Robot() as robot:
    depth = Depth(millimetres, fx=525, fy=525, cx=319.5, cy=239.5)
    bowls = robot.find_in(colour, "bowl", depth=depth)
    if bowls and bowls[0].position:
        print("reach for the bowl at", [round(metres, 3) for metres in bowls[0].position])
    else:
        print("no bowl in reach")
