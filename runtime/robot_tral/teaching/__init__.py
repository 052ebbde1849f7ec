"""The session that asks questions and saves answers, and its two sources of questions."""
