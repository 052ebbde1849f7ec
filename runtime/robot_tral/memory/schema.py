"""The memory's formats, each as the step from the one before. docs/memory.md describes the last."""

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
        """INSERT INTO exchanges
            SELECT NULL, run, id, kind, '', guess,
                CASE verdict
                    WHEN 'named' THEN name WHEN 'wrong guess' THEN 'n' WHEN 'bad box' THEN 'b'
                    ELSE rtrim('x ' || coalesce(name, ''))
                END,
                asked_at, answered_at - asked_at
            FROM answers ORDER BY number""",
    ),
)
