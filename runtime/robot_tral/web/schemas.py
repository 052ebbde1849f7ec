"""The bodies of the HTTP API. Their docstrings become the descriptions in /openapi.json."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from robot_tral.records import Kind, Scope

Corners = Annotated[tuple[int, int, int, int], Field(description="x1, y1, x2, y2 in pixels.")]
Size = Annotated[tuple[int, int], Field(description="The picture's width and height.")]
_Triple = tuple[float, float, float]
_Pixel = Annotated[float, Field(ge=-1e6, le=1e6)]


class Body(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Request(Body):
    model_config = ConfigDict(extra="forbid")


class Fault(Body):
    error: str
    """The cause and the fix."""


class Mask(Body):
    """COCO's uncompressed RLE."""

    size: tuple[int, int]
    """The picture's height and width."""
    counts: list[int]
    """The lengths of the runs down each column in turn, beginning with the background."""


class Found(Body):
    name: str | None
    """Null for an object that is none of the task's, which only `all` lists."""
    best: str
    confidence: float
    """The probability that `best` is right."""
    box: Corners
    track: int
    colour: str | None = None
    shape: str | None = None
    position: _Triple | None = None
    """Where there is depth, the centre of its box in space: metres in the optical frame."""
    size: _Triple | None = None
    """That box's length along each of `axes`."""
    axes: tuple[_Triple, _Triple, _Triple] | None = None
    mask: Mask | None = None


class Remembered(Body):
    id: int
    name: str
    position: _Triple | None
    """Metres in the frame `frame_id`. Null without depth and pose."""
    frame_id: str | None
    size: _Triple | None
    """Its lengths in metres, the longest first."""
    time: float
    """Of the frame that last showed it."""
    recorded_at: float
    """When that was read, in Unix seconds."""
    frame: str
    box: Corners
    confidence: float
    sightings: int


class Places(Body):
    objects: list[Remembered] = []
    """The last seen comes first."""
    unsure: list[Remembered] = []
    """Those that only one view claims, or that later views speak against."""
    is_recording: bool
    """Whether this server adds what it finds."""


class Example(Body):
    id: str
    name: str | None
    verdict: Literal["named", "not needed", "wrong guess", "bad box"]
    text: str
    """The answer in words, such as "pear, not needed"."""
    box: Corners


class Picture(Body):
    picture: str
    """Its id, for /api/pictures and for pointing."""
    size: Size


class Photo(Picture):
    box: Corners
    """Its main object."""


class Result(Picture):
    frame: str
    time: float | None = None
    objects: list[Found]
    """The most confident comes first."""
    taught: list[Example] = []
    """In a recording, the answers that were given about this frame."""


class View(Body):
    status: Literal["live", "recording", "starting", "stalled", "ended", "none"]
    result: Result | None = None
    """Only while the status is live or recording, so it is never out of date."""
    index: int | None = None
    count: int | None = None
    """A recording's frames, if their number is known yet."""
    message: str | None = None


class Mark(Body):
    number: int
    box: Corners


class Question(Picture):
    id: str
    kind: Kind
    number: int
    budget: int
    text: str
    frame: str
    box: Corners
    guess: str
    confidence: float
    others: list[Mark]


class TaskObject(Body):
    name: str
    scope: Scope
    level: int
    """0 is untaught, 1 needs more, 2 is known, and 3 is sure of all that it saw."""
    needs: str | None
    count: int
    latest: list[Example]
    """Its last few examples."""


class Task(Body):
    text: str
    objects: list[TaskObject]
    whole_frame: bool
    refusals: int
    """How many of its answers name none of its objects."""


class Work(Body):
    label: str
    done: int
    total: int | None


class State(Body):
    revision: str
    """Changes whenever the rest does."""
    status: Literal["no task", "looking", "asking", "finished"]
    task: Task | None = None
    question: Question | None = None
    source: Literal["camera", "recording", "none"]
    is_stalled: bool
    """Whether the camera has stopped sending frames."""
    memory: str
    """Changes whenever the memory does, and so whenever what is found may."""
    has_console: bool
    """Whether a console shares the session, and so has chosen the task."""
    step: str | None = None
    """What an undo would take back."""
    work: Work | None = None
    problem: str | None = None
    """Why the questions ended early."""
    tasks: list[str]
    answers: int


class Plan(Body):
    task: str
    objects: list[str]
    understood: bool
    """If not, `objects` covers only part of the task, and a person should check it."""
    notes: list[str]
    """Sentences on how the task was read, such as a corrected typo."""


class NewTask(Request):
    task: str
    objects: list[str] | None = None
    """By default, the remembered list or else the plan."""


class TaskEdit(Request):
    add: list[str] = []
    drop: list[str] = []
    scopes: dict[str, Literal["kind", "particular", "auto"]] = {}


class Line(Request):
    answer: str
    """As typed at the console: y, a name, +name, x, b and so on."""


class Answer(Line):
    question: str
    """The open question's id. A late or repeated answer is refused with status 409."""


class Step(Request):
    step: str
    """From the state, or from the answer's reply. Only the last one is accepted."""


class Amendment(Line, Step):
    pass


class Spot(Request):
    picture: str
    place: Annotated[list[_Pixel], Field(min_length=2, max_length=4)] | None = None
    """x, y or x1, y1, x2, y2 in pixels. By default, the main object of a photo."""


class Pointed(Line, Spot):
    pass


class Outline(Body):
    box: Corners


class FollowUp(Body):
    text: str
    amend: str | None
    """What a yes stands for. If null, the person's reply is the amendment."""


class Saved(Body):
    example: Example | None = None
    """What was saved or undone. Null for a skip or a command."""
    undone: bool = False
    step: str | None = None
    follow_ups: list[FollowUp] = []
    answers: int


class Imported(Body):
    added: int
    updated: int
    conflicts: list[str]
