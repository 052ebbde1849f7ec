"""Teach the simulated breakfast table from code, then find the bowl."""

from robot_tral import Robot

with Robot() as robot:
    teaching = robot.teach("cereal breakfast", source="demo", budget=4)
    for question in teaching:
        # A real program would put question.text and question.picture before a person.
        teaching.answer("y" if question.confidence > 0.5 else "s")

    result = next(robot.find("bowl", source="demo"))
    for found in result.objects:
        print(found.name, f"{found.confidence:.2f}", list(found.box))
