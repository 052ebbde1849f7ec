"""The memory's formats, as SQL. docs/memory.md describes the latest."""

from robot_tral.sources.passwords import without_passwords
from robot_tral.tasks.names import task_key

RUN_ORDER = "imported DESC, imported * started_at, CASE WHEN imported THEN id END, number"
"""Oldest first, with imported runs before the robot's own, which a wrong clock cannot reorder."""
TASKS = f"""SELECT text, objects, whole_frame FROM tasks
    LEFT JOIN (SELECT task, row_number() OVER (ORDER BY {RUN_ORDER}) AS age FROM runs) ON task = key
    GROUP BY key ORDER BY max(age) DESC"""
"""Selects every task, the last one taught first."""
LATEST_MODE = """(SELECT answers.whole_frame FROM answers JOIN runs ON runs.id = run
    WHERE task = key AND started_at
    ORDER BY imported, imported * answered_at DESC, answers.number DESC LIMIT 1)"""
"""The mode of a task's latest answer, or NULL. Data sets, which start at 0, are ignored."""
_ADDITIONS = "SELECT run, name FROM answers WHERE joined_task"
_LOG = """SELECT number, run, id AS example, kind, '' AS question, guess,
        CASE verdict
            WHEN 'named' THEN name WHEN 'wrong guess' THEN 'n' WHEN 'bad box' THEN 'b'
            ELSE rtrim('x ' || coalesce(name, ''))
        END AS answer,
        asked_at, answered_at - asked_at AS seconds
    FROM answers"""
_SCOPES = "scopes (key TEXT PRIMARY KEY, scope TEXT NOT NULL) WITHOUT ROWID"
FUNCTIONS = (without_passwords, task_key)
"""The Python functions that `STEPS` call."""
# STEPS[n] takes format n to format n + 1.
STEPS = (
    (
        """CREATE TABLE tasks (
            key TEXT PRIMARY KEY,
            text TEXT NOT NULL,
            objects TEXT NOT NULL
        )""",
        """CREATE TABLE runs (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            task TEXT NOT NULL REFERENCES tasks,
            started_at REAL NOT NULL
        )""",
        """CREATE TABLE pictures (
            sha256 TEXT PRIMARY KEY,
            jpeg BLOB NOT NULL
        )""",
        """CREATE TABLE answers (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            run TEXT NOT NULL REFERENCES runs (id),
            picture TEXT NOT NULL REFERENCES pictures,
            frame TEXT NOT NULL,
            box TEXT NOT NULL,
            whole_frame INTEGER NOT NULL,
            guess TEXT NOT NULL,
            verdict TEXT NOT NULL,
            name TEXT,
            ruled_out TEXT NOT NULL,
            joined_task INTEGER NOT NULL,
            asked_at REAL NOT NULL,
            answered_at REAL NOT NULL
        )""",
        "PRAGMA user_version = 1",
    ),
    (
        "ALTER TABLE runs ADD COLUMN imported INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE answers ADD COLUMN kind TEXT NOT NULL DEFAULT 'object'",
        "ALTER TABLE answers ADD COLUMN revision INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE answers ADD COLUMN reviewed INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX answers_by_picture ON answers (picture)",
        """CREATE TABLE exchanges (
            number INTEGER PRIMARY KEY,
            run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
            example TEXT NOT NULL,
            kind TEXT NOT NULL,
            question TEXT NOT NULL,
            guess TEXT NOT NULL,
            answer TEXT NOT NULL,
            asked_at REAL NOT NULL,
            seconds REAL NOT NULL
        )""",
        f"INSERT INTO exchanges {_LOG}",
        "PRAGMA user_version = 2",
    ),
    (
        "ALTER TABLE tasks ADD COLUMN whole_frame INTEGER NOT NULL DEFAULT 0",
        f"UPDATE tasks SET whole_frame = coalesce({LATEST_MODE}, 0)",
        """CREATE TABLE additions (
            run TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
            name TEXT NOT NULL
        )""",
        f"INSERT INTO additions {_ADDITIONS}",
        "PRAGMA defer_foreign_keys = ON",
        "UPDATE runs SET task = (SELECT task_key(text) FROM tasks WHERE key = task)",
        "UPDATE OR IGNORE tasks SET key = task_key(text)",
        """UPDATE answers SET frame = without_passwords(frame)
            WHERE frame != without_passwords(frame)""",
        "PRAGMA user_version = 3",
    ),
    (f"CREATE TABLE {_SCOPES}", "PRAGMA user_version = 4"),
)
# OVERLAYS[n] makes format n + 1 read like the next one, when the disk does not allow an upgrade.
OVERLAYS = (
    (
        "CREATE TEMP VIEW runs AS SELECT *, 0 AS imported FROM main.runs",
        """CREATE TEMP VIEW answers AS
            SELECT *, 'object' AS kind, 0 AS revision, 0 AS reviewed FROM main.answers""",
        f"CREATE TEMP TABLE exchanges AS {_LOG}",
    ),
    (
        f"""CREATE TEMP VIEW tasks AS
            SELECT *, coalesce({LATEST_MODE}, 0) AS whole_frame FROM main.tasks""",
        f"CREATE TEMP TABLE additions AS {_ADDITIONS}",
    ),
    (f"CREATE TEMP TABLE {_SCOPES}",),
)
