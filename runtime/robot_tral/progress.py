"""How slow work reports to whoever is watching."""

import logging

logger = logging.getLogger("robot_tral")


class Progress:
    """Logs notes and ignores steps. A front end overrides both."""

    def step(self, label: str, done: int, total: int | None) -> None:
        """`done` of `total` steps are complete; the work ends when they are equal."""

    def inform(self, message: str) -> None:
        """Something that is as it should be, such as which engine is in use."""
        logger.info("%s", message)

    def note(self, message: str) -> None:
        """Something that the user should know, such as a picture that was skipped."""
        logger.warning("%s", message)
