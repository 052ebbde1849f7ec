"""The task, its questions, and answers."""

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool

from robot_tral.teaching import commands
from robot_tral.web import schemas
from robot_tral.web.context import Served
from robot_tral.web.presenting import saved_body

router = APIRouter(tags=["Teaching"])


@router.get("/state")
async def state(service: Served, after: str | None = None) -> schemas.State:
    """The task and the open question. With a `revision` as `after`, it waits 20 s for a change."""
    await service.wait_for(lambda: service.presenter.revision() != after)
    return await run_in_threadpool(service.presenter.state)


@router.get("/plan")
def plan(service: Served, task: str) -> schemas.Plan:
    """The objects that a task was taught with, or else a guess at them, which may be empty."""
    made = service.session.robot.plan(task)
    notes = [*made.notes, made.doubt] if made.doubt else list(made.notes)
    return schemas.Plan(
        task=made.task, objects=list(made.names), understood=made.understood, notes=notes
    )


@router.put("/task")
def begin_task(service: Served, body: schemas.NewTask) -> schemas.State:
    """Teach a task from now on. Giving the present one again starts a new round of questions."""
    service.session.begin(body.task, body.objects)
    return service.presenter.state()


@router.patch("/task")
def edit_task(service: Served, body: schemas.TaskEdit) -> schemas.State:
    """Add or drop the task's objects, or choose which are particular. Dropping forgets nothing."""
    teaching = service.session.current()
    if body.add or body.drop:
        teaching.send(commands.EditTask(",".join(body.add), ",".join(body.drop)))
    for name, scope in body.scopes.items():
        teaching.set_scope(name, scope)
    return service.presenter.state()


@router.post("/answer")
def answer(service: Served, body: schemas.Answer) -> schemas.Saved:
    """Answer the open question with any line that the console takes."""
    teaching = service.session.current()
    for event in teaching.say(body.answer, body.question or "none"):
        if isinstance(event, commands.Outcome):
            return saved_body(event)
    return schemas.Saved(answers=teaching.answers)


@router.post("/amend")
def amend(service: Served, body: schemas.Amendment) -> schemas.Saved:
    """Replace the answer just given, as a reply to a follow-up does."""
    return saved_body(service.session.current().amend(body.answer, body.step or "none"))


@router.post("/undo")
def undo(service: Served, body: schemas.Step) -> schemas.Saved:
    """Take back the last answer or skip."""
    return saved_body(service.session.current().undo(body.step or "none"))


@router.post("/outline")
def outline(service: Served, body: schemas.Spot) -> schemas.Outline:
    """The box that pointing there would take. It saves nothing, but keeps the picture at hand."""
    shot = service.presenter.shots.get(body.picture, hold=True)
    return schemas.Outline(box=service.session.current().outline(body.place, shot))


@router.post("/point")
def point(service: Served, body: schemas.Pointed) -> schemas.Saved:
    """Name the object at a place in a picture. `+name` also adds the name to the task."""
    teaching = service.session.current()
    shot = service.presenter.shots.get(body.picture, hold=True)
    return saved_body(teaching.point(body.place, body.answer, shot))
